"""The files that a prediction run writes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trilinea import exchange, parallel
from trilinea.exchange.workbook import write_table, write_workbook
from trilinea.predict.families import SELECTED
from trilinea.workflows.predict import findings, report
from trilinea.workflows.predict.analysis import Results
from trilinea.workflows.writing import (
    TASK,
    by_label,
    summary_of,
    summary_sheet,
    write_run_report,
)


def write_results(results: Results, folder: Path) -> dict[str, Any]:
    """Write the results into `folder`, and return the summary."""
    result, output, digest = results.evaluation, results.recipe.output, findings.digest(results)
    parallel.announce(TASK, 0, 2)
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

    sheets = {"summary": summary_sheet(digest, findings.methods(results))} | tables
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

    parallel.announce(TASK, 1, 2)
    write_run_report(folder, output, "Prediction from EEMs", report.sections(results))
    parallel.announce(TASK, 2, 2)
    selected = result.scores.xs(SELECTED, level="model").join(result.selection)
    return summary_of(digest) | {
        "folds": result.folds.description,
        "targets": by_label(selected),
        "unusual_samples": result.predictions.index[result.predictions["unusual"]].tolist(),
    }
