"""The files that a prediction run writes."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trilinea import __version__, exchange, parallel
from trilinea.exchange.workbook import write_table, write_workbook
from trilinea.predict.families import SELECTED
from trilinea.report import write_report
from trilinea.workflows.predict import findings, report
from trilinea.workflows.predict.analysis import Results

_TASK = "Writing results"


def write_results(results: Results, folder: Path) -> dict[str, Any]:
    """Write the results into `folder`, and return the summary."""
    result, output, digest = results.evaluation, results.recipe.output, findings.digest(results)
    parallel.announce(_TASK, 0, 2)
    exchange.save(result.predictor, folder / "model.nc")
    predictions = pd.concat([result.truth.add_suffix(" known"), result.predictions], axis=1)
    tables = {"scores": result.scores, "predictions": predictions}
    if result.unknowns is not None:
        tables["unknowns"] = result.unknowns
    if results.tests:
        tests = {name: t.set_index(["group_a", "group_b"]) for name, t in results.tests.items()}
        tables["permutations"] = pd.concat(tests, names=["column"])
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")

    lines = [("Verdict", digest.headline), *(("Reason", text) for text in digest.reasons)]
    lines += [*(("Doubt", text) for text in digest.doubts), ("Methods", findings.methods(results))]
    sheets = {"summary": pd.DataFrame(lines, columns=["item", "text"]).set_index("item")} | tables
    sheets |= {
        name: getattr(result, name) for name in ("selection", "agreement", "search", "features")
    }
    sheets["importance"] = result.importance.to_series().unstack("target", sort=False)
    write_workbook(
        {
            name.capitalize(): table.replace([np.inf, -np.inf], np.nan)
            for name, table in sheets.items()
        },
        folder / "results.xlsx",
    )

    parallel.announce(_TASK, 1, 2)
    subtitle = f"Prediction from EEMs, {date.today().isoformat()}"
    write_report(folder, output.title or "", subtitle, report.sections(results), output.figures)
    parallel.announce(_TASK, 2, 2)
    selected = result.scores.xs(SELECTED, level="model").join(result.selection)
    return {
        "trilinea": __version__,
        "verdict": digest.headline,
        "folds": result.folds.description,
        # pandas writes NaN and infinity as null, which JSON allows.
        "targets": json.loads(selected.to_json(orient="index", double_precision=15)),
        "doubts": digest.doubts,
        "attention": digest.attention,
        "unusual_samples": result.predictions.index[result.predictions["unusual"]].tolist(),
    }
