"""A simulated reaction, A -> B -> C, followed at three concentrations of a reagent."""

from pathlib import Path

import numpy as np

from trilinea.diagnostics.congruence import tucker_congruence
from trilinea.simulate.mixtures import RATES, Mixtures, simulate_reaction
from trilinea.workflows.mcr.analysis import Results
from trilinea.workflows.mcr.recipe import Recipe
from trilinea.workflows.recipe_file import RECIPE_NAME, recipe_text


def simulate(folder: Path) -> Mixtures:
    """Write a table for each run, and a recipe that lists every other setting as a comment."""
    truth = simulate_reaction()
    for number, run in enumerate(truth.runs, 1):
        table = run.to_pandas().rename_axis("Time (min)")
        table.to_csv(folder / f"run{number}.csv", float_format="%.5g")
    settings = {
        "kinetics": {"mechanism": "A -> B -> C", "per_run": True},
        "output": {"title": "A simulated reaction"},
    }
    (folder / RECIPE_NAME).write_text(recipe_text(Recipe.parse(settings), resolved=False), "utf-8")
    return truth


def judge(results: Results, truth: Mixtures) -> list[str]:
    """How well the model matches what was planted."""
    model = results.model
    assert model.rates_ is not None
    error = np.abs(model.rates_["value"] / np.ravel(RATES, "F") - 1).max()
    lowest = np.diag(tucker_congruence(truth.spectra.T, model.spectra_.T)).min()
    return [
        f"(k1, k2) of {', '.join(map(str, RATES))} per minute, found within {100 * error:.2f} %.",
        f"Three spectra, which the model matches at a congruence of {lowest:.5f} or better.",
    ]
