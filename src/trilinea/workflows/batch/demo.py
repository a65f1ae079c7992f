"""A reaction followed by UV-Vis in 38 batches: 32 for reference, 3 more good ones and 3 faults."""

from pathlib import Path

import numpy as np

from trilinea.simulate.batches import FAULTS, PH_FAULT_AT, RATES, BatchSimulation, simulate_batches
from trilinea.workflows.batch.analysis import Results
from trilinea.workflows.batch.recipe import Recipe
from trilinea.workflows.recipe_file import RECIPE_NAME, recipe_text


def simulate(folder: Path) -> BatchSimulation:
    """Write the study, and a recipe that lists every other setting as a comment."""
    return write_study(simulate_batches(), folder)


def write_study(study: BatchSimulation, folder: Path) -> BatchSimulation:
    """A table of spectra for each batch, the pure spectra, the yields, and a recipe."""
    (folder / "batches").mkdir(exist_ok=True)
    truth = study.truth.rename(lambda number: f"B{number:02}")
    header = ",".join(["Time (min)", *(f"{nm:g}" for nm in study.batches["wavelength"].values)])
    formats = ["%.6g", *["%.4f"] * study.batches.sizes["wavelength"]]
    for name, batch in zip(truth.index, study.batches.values, strict=True):
        rows = np.column_stack([study.batches["time"], batch])
        np.savetxt(
            folder / "batches" / f"{name}.csv", rows, formats, ",", header=header, comments=""
        )
    study.spectra.T.to_pandas().to_csv(folder / "pure.csv", float_format="%.6g")
    truth["quality"].rename("Yield (%)").to_csv(folder / "quality.csv", float_format="%.2f")
    settings = {
        "data": {"files": ["batches"]},
        "reference": {"batches": ["*"], "exclude": list(truth.query("kind != 'reference'").index)},
        "grey": {"mechanism": study.mechanism, "spectra": "pure.csv"},
        "prediction": {"quality": "quality.csv"},
        "output": {"title": "A simulated batch reaction"},
    }
    (folder / RECIPE_NAME).write_text(recipe_text(Recipe.parse(settings), resolved=False), "utf-8")
    return study


def judge(results: Results, study: BatchSimulation) -> list[str]:
    """How well the verdicts and the model match what was planted."""
    table = results.table.set_axis(study.truth["kind"])
    faulty, fresh = table.loc[list(FAULTS), "alarm"], table.loc[["validation"], "alarm"]
    error = np.abs(results.monitor.model_.rates_.to_numpy() / RATES - 1).max()
    return [
        f"Faults of {', '.join(FAULTS)} in the last {len(faulty)} batches: {faulty.sum()} found. "
        f"Of {len(fresh)} good batches outside the reference, {fresh.sum()} got an alarm.",
        f"Acid enters at {PH_FAULT_AT:g} min; the alarm came at {table.loc['pH', 'alarm_at']:.1f}.",
        f"(k1, k2) of {RATES} per minute, found within {100 * error:.2f} %.",
    ]
