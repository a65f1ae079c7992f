"""The workflows and the demos. Each is imported only when it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from trilinea.errors import TrilineaError
from trilinea.settings import Settings

# Packages with a `WORKFLOW`, and modules with a `simulate` and a `judge`.
_WORKFLOWS = {"eem": "eem", "sources": "sources", "mcr": "mcr"}
_DEMOS = {"eem": "eem.demo", "sources": "sources.demo", "mcr": "mcr.demo"}


@dataclass(frozen=True)
class Digest:
    """A run's results in a few lines, for the terminal."""

    headline: str
    good: bool
    reasons: Sequence[str]
    doubts: Sequence[str]
    attention: Sequence[str]


@dataclass(frozen=True)
class Workflow:
    """One kind of run.

    Attributes
    ----------
    recipe : has a `workflow` key with this workflow's name, and `data.folder`.
    analyse : from a recipe, the place of its data and a number of threads, to results. They have
        the resolved `recipe`, and `out` for the runner to set.
    write : writes results into an empty folder, and returns the summary.
    files : the names that `write` always uses.
    """

    recipe: type[Settings]
    analyse: Callable[[Any, Path, int], Any]
    write: Callable[[Any, Path], dict[str, Any]]
    digest: Callable[[Any], Digest]
    files: tuple[str, ...]


def workflow(name: object) -> Workflow:
    """The workflow that a recipe names."""
    return _module("workflow", name, _WORKFLOWS).WORKFLOW


def demo_module(name: str) -> Any:
    """A demo.

    `simulate(folder)` writes raw files and their recipe, and returns the truth behind them.
    `judge(results, truth)` says in a few sentences how close the run came.
    """
    return _module("demo", name, _DEMOS)


def _module(kind: str, name: object, known: dict[str, str]) -> Any:
    if not isinstance(name, str) or name.lower() not in known:
        raise TrilineaError(f"there is no {kind} {name!r}; choose from {', '.join(known)}")
    return import_module(f"trilinea.workflows.{known[name.lower()]}")
