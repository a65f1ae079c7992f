"""Simulated chromatograms of three species, as a long table, with amounts known for most runs."""

from pathlib import Path

import numpy as np
import pandas as pd

from trilinea.simulate.multiway import ShiftedPeaks, simulate_shifted_peaks
from trilinea.workflows.multiway.analysis import Results
from trilinea.workflows.multiway.recipe import Recipe
from trilinea.workflows.recipe_file import RECIPE_NAME, recipe_text

_SPECIES = ["first peak", "second peak", "third peak"]
_UNKNOWNS = 4


def simulate(folder: Path) -> ShiftedPeaks:
    """Write the two tables, and a recipe that lists every other setting as a comment."""
    truth = simulate_shifted_peaks(24, shift=0, noise=0.05)
    truth.data.to_series().rename("absorbance").to_csv(folder / "runs.csv", float_format="%.4g")
    amounts = pd.DataFrame(truth.amounts, truth.data.get_index("sample"), _SPECIES)
    amounts[:-_UNKNOWNS].to_csv(folder / "amounts.csv", float_format="%.4f")
    settings = {
        "data": {"table": "amounts.csv"},
        "regression": {"responses": _SPECIES},
        "output": {"title": "Simulated chromatograms"},
    }
    (folder / RECIPE_NAME).write_text(recipe_text(Recipe.parse(settings), resolved=False), "utf-8")
    return truth


def judge(results: Results, truth: ShiftedPeaks) -> list[str]:
    """How well the models match what was planted."""
    assert results.regression
    predicted = results.regression.predictions[_SPECIES].to_numpy()
    error = np.abs(predicted / truth.amounts - 1)[-_UNKNOWNS:].max()
    return [
        f"Three species, so ranks of (3, 3, 3); the scan chose {results.model.ranks_}.",
        f"The amounts in {_UNKNOWNS} runs with no reference, found within {100 * error:.1f} %.",
    ]
