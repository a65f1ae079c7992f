"""The files that a curve resolution writes."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trilinea import __version__, exchange, parallel
from trilinea.exchange.workbook import write_table, write_workbook
from trilinea.report import write_report
from trilinea.workflows.mcr import findings, report
from trilinea.workflows.mcr.analysis import Results

_TASK = "Writing results"


def write_results(results: Results, folder: Path) -> dict[str, Any]:
    """Write the results into `folder`, and return the summary."""
    model, output, digest = results.model, results.recipe.output, findings.digest(results)
    parallel.announce(_TASK, 0, 2)
    exchange.save(model, folder / "model.nc")
    lines = [("Verdict", digest.headline), *(("Reason", text) for text in digest.reasons)]
    lines += [*(("Doubt", text) for text in digest.doubts), ("Methods", findings.methods(results))]
    sheets = {"Summary": pd.DataFrame(lines, columns=["item", "text"]).set_index("item")}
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

    parallel.announce(_TASK, 1, 2)
    subtitle = f"Curve resolution, {date.today().isoformat()}"
    write_report(folder, output.title or "", subtitle, report.sections(results), output.figures)
    parallel.announce(_TASK, 2, 2)
    return {
        "trilinea": __version__,
        "verdict": digest.headline,
        "n_components": model.n_components,
        "chemical_rank": results.rank.rank,
        "lack_of_fit": model.lack_of_fit_,
        "explained": model.explained_,
        "reasons": digest.reasons,
        "doubts": digest.doubts,
    } | {
        # pandas writes NaN and infinity as null, which JSON allows.
        name: json.loads(table.reset_index().to_json(orient="records", double_precision=15))
        for name, table in tables.items()
    }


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
