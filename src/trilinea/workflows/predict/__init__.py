"""From EEMs and their metadata to tested differences and a pipeline that predicts."""

from pathlib import Path
from typing import Any

from trilinea.workflows.predict.analysis import Results, analyse
from trilinea.workflows.predict.findings import digest
from trilinea.workflows.predict.recipe import Recipe
from trilinea.workflows.registry import Workflow

__all__ = ["WORKFLOW"]

_FILES = ("results.xlsx", "scores.csv", "predictions.csv", "model.nc")


def _write(results: Results, folder: Path) -> dict[str, Any]:
    from trilinea.workflows.predict.outputs import write_results  # matplotlib is slow to import

    return write_results(results, folder)


WORKFLOW = Workflow(Recipe, analyse, _write, digest, _FILES)
