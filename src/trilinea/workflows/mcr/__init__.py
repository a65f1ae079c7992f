"""From tables of spectra to resolved profiles."""

from pathlib import Path
from typing import Any

from trilinea.workflows.mcr.analysis import Results, analyse
from trilinea.workflows.mcr.findings import digest
from trilinea.workflows.mcr.recipe import Recipe
from trilinea.workflows.mcr.tables import read_spectra
from trilinea.workflows.registry import Workflow

__all__ = ["WORKFLOW", "read_spectra"]

_FILES = ("results.xlsx", "concentrations.csv", "spectra.csv", "model.nc")


def _write(results: Results, folder: Path) -> dict[str, Any]:
    from trilinea.workflows.mcr.outputs import write_results  # matplotlib is slow to import

    return write_results(results, folder)


WORKFLOW = Workflow(Recipe, analyse, _write, digest, _FILES)
