"""From raw EEM files to a validated PARAFAC model."""

from pathlib import Path
from typing import Any

from trilinea.workflows.eem.analysis import Results, analyse
from trilinea.workflows.eem.findings import digest
from trilinea.workflows.eem.recipe import Recipe
from trilinea.workflows.registry import Workflow

_FILES = (
    "results.xlsx",
    "fmax.csv",
    "loadings_emission.csv",
    "loadings_excitation.csv",
    "openfluor.txt",
    "corrected.nc",
    "model.nc",
)


def _write(results: Results, folder: Path) -> dict[str, Any]:
    from trilinea.workflows.eem.outputs import write_results  # matplotlib is slow to import

    return write_results(results, folder)


WORKFLOW = Workflow(Recipe, analyse, _write, digest, _FILES)
