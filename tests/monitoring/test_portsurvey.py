"""False alarms and detection on real waters from sites that the model never saw."""

from pathlib import Path

import numpy as np
import pandas as pd

import trilinea
from trilinea.data.replicates import with_replicates
from trilinea.simulate.fluorophores import FOREIGN, spectra
from trilinea.workflows.eem.analysis import read_study
from trilinea.workflows.recipe_file import read_recipe


def test_few_unseen_sites_alarm_and_nearly_all_with_a_tenth_of_dye(reference_data):
    recipe = read_recipe(Path(__file__).parents[2] / "examples" / "portsurvey.toml")
    raw = read_study(reference_data / "studies" / "portsurvey", recipe.data)
    raw = with_replicates(raw, recipe.validation.replicates)
    study = trilinea.correct(raw, **recipe.correct.model_dump(exclude_unset=True))
    axes = study["emission"].values, study["excitation"].values
    dye = np.outer(*spectra(FOREIGN, *axes, np.random.default_rng(0)))
    folds, clean, dyed = pd.factorize(study["Site"].values)[0] % 4, [], []
    for fold in range(4):
        model = trilinea.Parafac(6, n_starts=6, n_jobs=1).fit(study.isel(sample=folds != fold))
        clean += model.check(raw.isel(sample=folds == fold))["alarm"].tolist()
        eems = study["eem"].values[folds == fold]
        ratios = np.nansum(eems**2, (1, 2)) / np.nansum((dye + 0 * eems) ** 2, (1, 2))
        dyed += model.check(eems + 0.1 * np.sqrt(ratios)[:, None, None] * dye)["alarm"].tolist()
    assert len(clean) == 206
    assert np.mean(clean) <= 0.05
    assert np.mean(dyed) >= 0.95
