"""The files that a curve resolution writes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trilinea import exchange, parallel
from trilinea.exchange.workbook import write_table, write_workbook
from trilinea.workflows.mcr import findings, report
from trilinea.workflows.mcr.analysis import Results
from trilinea.workflows.writing import (
    TASK,
    records,
    summary_of,
    summary_sheet,
    write_run_report,
)


def write_results(results: Results, folder: Path) -> dict[str, Any]:
    """Write the results into `folder`, and return the summary."""
    model, output, digest = results.model, results.recipe.output, findings.digest(results)
    parallel.announce(TASK, 0, 2)
    exchange.save(model, folder / "model.nc")
    sheets = {"Summary": summary_sheet(digest, findings.methods(results))}
    for mode, name in enumerate(["concentrations", "spectra"]):
        table = _profiles(results, mode)
        write_table(
            table[model.names_].reset_index(allow_duplicates=True), folder / f"{name}.csv", False
        )
        sheets[name.capitalize()] = table
    extras = {
        "rates": model.rates_,
        "calibration": model.calibration_,
        "ambiguity": results.bands.table if results.bands else None,
    }
    tables = {name: table for name, table in extras.items() if table is not None}
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
        sheets[name.capitalize()] = table.replace(np.inf, np.nan)
    sheets["Runs"] = report.run_table(results)
    write_workbook(sheets, folder / "results.xlsx")

    parallel.announce(TASK, 1, 2)
    write_run_report(folder, output, "Curve resolution", report.sections(results))
    parallel.announce(TASK, 2, 2)
    return (
        summary_of(digest)
        | {
            "n_components": model.n_components,
            "chemical_rank": results.rank.rank,
            "lack_of_fit": model.lack_of_fit_,
            "explained": model.explained_,
        }
        | {name: records(table) for name, table in tables.items()}
    )


def _profiles(results: Results, mode: int) -> pd.DataFrame:
    """One mode's profiles, and then the edges of their bands."""
    model, axis = results.model, results.runs.axes[mode]
    index = pd.Index(axis.values, name=axis.name)
    if len(axis.runs) > 1:
        runs = pd.Index(axis.spread(np.array(model.run_names_)), name="run")
        index = pd.MultiIndex.from_arrays([runs, index])
    parts = {"": (model.concentrations_, model.spectra_.T)[mode]}
    if bands := results.bands:
        parts[" lower"], parts[" upper"] = (bands.concentrations, bands.spectra.mT)[mode]
    names = [name + suffix for suffix in parts for name in model.names_]
    return pd.DataFrame(np.hstack(list(parts.values())), index, names)
