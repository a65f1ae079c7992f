"""From a historian's export to control charts, diagnoses and predictions."""

from pathlib import Path
from typing import Any

from trilinea.workflows.batch.analysis import Results, analyse
from trilinea.workflows.batch.findings import digest
from trilinea.workflows.batch.recipe import Recipe
from trilinea.workflows.registry import Workflow

__all__ = ["WORKFLOW"]


def _write(results: Results, folder: Path) -> dict[str, Any]:
    from trilinea.workflows.batch.outputs import write_results  # matplotlib is slow to import

    return write_results(results, folder)


WORKFLOW = Workflow(Recipe, analyse, _write, digest, ("results.xlsx", "batches.csv", "model.nc"))
