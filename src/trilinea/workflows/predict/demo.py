"""Simulated natural waters and wastewaters, spiked with three fluorescent drugs."""

from pathlib import Path

import numpy as np
import xarray as xr

from trilinea.simulate import simulate_spiked, write_aqualog
from trilinea.simulate.spiked import DRUGS
from trilinea.workflows.predict.analysis import Results
from trilinea.workflows.predict.recipe import Recipe
from trilinea.workflows.recipe_file import RECIPE_NAME, recipe_text

_WATERS, _NEW_WATERS = 8, 4


def simulate(folder: Path) -> xr.Dataset:
    """Write Aqualog exports, their metadata and a recipe. Return further waters, to test on."""
    study = simulate_spiked(_WATERS + _NEW_WATERS)
    is_new = np.array([int(water[-2:]) > _WATERS for water in study["water"].values])
    write_aqualog(study.isel(sample=~is_new), folder)
    settings = {
        "targets": {"columns": [*(drug.name for drug in DRUGS), "source", "spiked"]},
        "permutation": {"subset": {"spiked": ["no"]}},
        "validation": {"groups": ["water"]},
        "output": {"title": "Simulated waters, spiked with three drugs"},
    }
    (folder / RECIPE_NAME).write_text(recipe_text(Recipe.parse(settings), resolved=False), "utf-8")
    return study.isel(sample=is_new)


def judge(results: Results, new: xr.Dataset) -> list[str]:
    """Whether the reported scores hold on waters that the run never saw."""
    evaluation = results.evaluation
    found = evaluation.predictor.predict(new)
    lines = [f"Lake and river are much alike. On {len(found)} further samples, from new waters:"]
    for name in evaluation.quantities:
        errors, margin = found[name] - new[name].values, evaluation.selection.loc[name, "margin"]
        lines.append(
            f"{name} has an RMSE of {np.sqrt((errors**2).mean()):.3g}, and "
            f"{100 * (errors.abs() <= margin).mean():.0f} % of its intervals hold the truth."
        )
    return lines + [
        f"{name} is right in {100 * (found[name] == new[name].values).mean():.0f} %."
        for name in evaluation.labels
    ]
