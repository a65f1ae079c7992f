"""`trilinea demo`."""

from pathlib import Path
from typing import Any

from trilinea import parallel
from trilinea.errors import TrilineaError
from trilinea.workflows.registry import demo_module
from trilinea.workflows.runner import run

_MARK = ".simulated"


def demo(name: str, out: Path, n_jobs: int = -1) -> tuple[Any, list[str]]:
    """Write simulated files into `out`/raw, and analyse them as any others, into `out`.

    Returns the results, and sentences on how close they came to the truth.
    """
    module, raw = demo_module(name), out / "raw"
    if raw.exists() and not (raw / _MARK).exists():
        raise TrilineaError(f"{raw} is already there, and no demo wrote it; give another folder")
    if raw.exists() and (earlier := (raw / _MARK).read_text("utf-8")) != name:
        raise TrilineaError(f"{raw} holds the demo {earlier!r}; give another folder with --out")
    parallel.announce("Simulating", 0, 1)
    raw.mkdir(parents=True, exist_ok=True)
    (raw / _MARK).write_text(name, "utf-8")
    truth = module.simulate(raw)
    parallel.announce("Simulating", 1, 1)
    results = run(raw, out, n_jobs=n_jobs)
    return results, module.judge(results, truth)
