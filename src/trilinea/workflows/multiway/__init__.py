"""From any multi-way array to a model, its comparison with others, and a regression."""

from pathlib import Path
from typing import Any

from trilinea.workflows.multiway.analysis import Results, analyse
from trilinea.workflows.multiway.findings import digest
from trilinea.workflows.multiway.reading import read_array
from trilinea.workflows.multiway.recipe import Recipe
from trilinea.workflows.registry import Workflow

__all__ = ["WORKFLOW", "read_array"]


def _write(results: Results, folder: Path) -> dict[str, Any]:
    from trilinea.workflows.multiway.outputs import write_results  # matplotlib is slow to import

    return write_results(results, folder)


WORKFLOW = Workflow(Recipe, analyse, _write, digest, ("results.xlsx", "scores.csv", "model.nc"))
