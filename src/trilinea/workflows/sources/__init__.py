"""Waters from several sources: a global model against local ones, and a sensor for one source."""

from pathlib import Path
from typing import Any

from trilinea.workflows.registry import Workflow
from trilinea.workflows.sources.analysis import Results, analyse
from trilinea.workflows.sources.findings import digest
from trilinea.workflows.sources.recipe import Recipe


def _write(results: Results, folder: Path) -> dict[str, Any]:
    from trilinea.workflows.sources.outputs import write_results  # matplotlib is slow to import

    return write_results(results, folder)


WORKFLOW = Workflow(Recipe, analyse, _write, digest, ("results.xlsx", "trust.csv"))
