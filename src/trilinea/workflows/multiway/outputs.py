"""The files that a multi-way run writes."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from trilinea import exchange, parallel
from trilinea.exchange.workbook import write_table, write_workbook
from trilinea.multiway import NPLS, Tucker
from trilinea.multiway.base import with_components
from trilinea.workflows.multiway import findings, report
from trilinea.workflows.multiway.analysis import Results
from trilinea.workflows.writing import (
    TASK,
    by_label,
    summary_of,
    summary_sheet,
    write_run_report,
)

# Longer tables are slow to write and to open as a sheet, and stay CSV files.
_LONGEST_SHEET = 20_000


def write_results(results: Results, folder: Path) -> dict[str, Any]:
    """Write the results into `folder`, and return the summary."""
    output, digest, found = results.recipe.output, findings.digest(results), results.regression
    parallel.announce(TASK, 0, 2)
    models = {"model": results.model, "preprocessing": results.scaler, "blocks": results.blocks}
    for name, model in (models | {"regression": found and found.model}).items():
        if model is not None:
            exchange.save(model, folder / f"{name}.nc")
    sheets = {"Summary": summary_sheet(digest, findings.methods(results))}
    for name, table in _tables(results).items():
        write_table(table.reset_index(allow_duplicates=True), folder / f"{name}.csv", False)
        if len(table) <= _LONGEST_SHEET:
            sheets[name.replace("_", " ").capitalize()] = table
    write_workbook(sheets, folder / "results.xlsx")

    parallel.announce(TASK, 1, 2)
    write_run_report(folder, output, "Multi-way analysis", report.sections(results))
    parallel.announce(TASK, 2, 2)
    summary = summary_of(digest) | {
        "shape": dict(results.data.sizes),
        **results.recipe.model.model_dump(include={"kind", "n_components", "ranks"}),
        "sse": results.model.sse_,
        "explained": results.model.explained_,
        "flagged_samples": findings.flagged(results),
    }
    if results.comparison is not None:
        summary["comparison"] = by_label(results.comparison)
    if found:
        summary["regression"] = {
            "n_components": found.n_components,
            "responses": by_label(found.errors),
        }
    return summary


def _tables(results: Results) -> dict[str, pd.DataFrame]:
    model = results.model
    scores = getattr(model, "scores_", model.factors_[0])
    axes = {str(dim): results.data[dim].values for dim in results.data.dims[: scores.ndim - 1]}
    tables = {"scores": _long(with_components(scores, axes))}
    for mode, (dim, loadings) in enumerate(model.loadings_.items(), 2):
        name = (
            "loadings"
            if dim == "loadings"
            else "loadings_" + re.sub(r"\W+", "_", dim.lower())[:20].strip("_")
        )
        tables[f"{name}_{mode}" if name in tables else name] = _long(loadings)
    tables["samples"] = model.samples_
    if isinstance(model, Tucker):
        tables["core"] = model.core_table()
    if results.scan:
        tables["scan"] = results.scan.table
    if found := results.regression:
        tables["predictions"] = found.predictions
        tables["cross_validation"] = found.validation.rmse.add_prefix("rmse ").join(
            found.validation.q2.add_prefix("q2 ")
        )
        if isinstance(found.model, NPLS):
            tables["coefficients"] = _long(found.model.coefficients().transpose(..., "response"))
    if results.blocks:
        tables["block_explained"] = results.blocks.block_explained_
        tables["block_scores"] = _long(
            with_components(results.blocks.scores_, results.blocks.axes_)
        )
    extras = {"comparison": results.comparison, "annihilation": results.annihilation}
    return tables | {name: table for name, table in extras.items() if table is not None}


def _long(array: xr.DataArray) -> pd.DataFrame:
    """A column for each label of the last mode, and a row for each combination of the others."""
    *rows, columns = (array.get_index(dim) for dim in array.dims)
    index = pd.MultiIndex.from_product(rows) if len(rows) > 1 else rows[0]
    return pd.DataFrame(array.values.reshape(len(index), -1), index, columns)
