"""The files that a batch analysis writes."""

from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from trilinea import __version__, exchange, parallel
from trilinea.exchange.workbook import write_table, write_workbook
from trilinea.report import write_report
from trilinea.workflows.batch import findings, report
from trilinea.workflows.batch.analysis import Results
from trilinea.workflows.batch.judging import Judged
from trilinea.workflows.registry import Digest

TABLE, CHARTS = "batches.csv", "charts.csv"
_TASK = "Writing results"


def write_results(results: Results, folder: Path) -> dict[str, Any]:
    """Write the results into `folder`, and return the summary."""
    monitor, output, digest = results.monitor, results.recipe.output, findings.digest(results)
    parallel.announce(_TASK, 0, 2)
    exchange.save(monitor, folder / "model.nc")
    texts = {"Verdict": [digest.headline], "Alarm": digest.attention, "Reason": digest.reasons}
    texts |= {"Doubt": digest.doubts, "Methods": [findings.methods(results)]}
    sheets = {
        "Summary": pd.Series(texts).explode().dropna().rename_axis("item").to_frame("text"),
        "Batches": results.table,
        "Prediction error": monitor.prediction_error_,
        "Grey model": results.comparison,
        "Rates": results.rates,
    }
    write_workbook(
        {name: t for name, t in sheets.items() if t is not None}, folder / "results.xlsx"
    )
    if results.rates is not None:
        write_table(results.rates, folder / "rates.csv")
    summary = write_verdicts(results.judged, digest, folder)

    parallel.announce(_TASK, 1, 2)
    subtitle, sections = (
        f"Batch monitoring, {date.today().isoformat()}",
        report.run_sections(results),
    )
    write_report(folder, output.title or "", subtitle, sections, output.figures)
    parallel.announce(_TASK, 2, 2)
    return summary | {
        "n_components": monitor.n_components,
        "reference": monitor.reference_.index.tolist(),
        "screened": results.screened,
    }


def write_verdicts(judged: Judged | None, digest: Digest, folder: Path) -> dict[str, Any]:
    """Write the table of batches and that of their charts, and return the summary."""
    if judged:
        write_table(judged.table, folder / TABLE)
        write_table(_chart_table(judged), folder / CHARTS)
    return {
        "trilinea": __version__,
        "verdict": digest.headline,
        "alarms": judged.table.query("alarm").index.tolist() if judged else [],
        "attention": digest.attention,
        "reasons": digest.reasons,
        "doubts": digest.doubts,
    }


def _chart_table(judged: Judged) -> pd.DataFrame:
    """A row for each batch and time that it reached."""
    replay, columns = judged.replay, {"elapsed": judged.replay["elapsed"].variable}
    for name in replay["statistic"].values.tolist():
        columns[name] = replay[name].variable
        for level, limit in zip(
            replay["limit"].values, replay[f"{name}_limit"].variable, strict=True
        ):
            columns[f"{name}_{level}"] = limit.set_dims(replay[name].sizes)
    columns["alarm"] = replay["alarm"].variable
    index = pd.MultiIndex.from_product([replay.indexes["batch"], replay.indexes["time"]])
    table = pd.DataFrame({name: column.values.ravel() for name, column in columns.items()}, index)
    return table[table["elapsed"].notna()]
