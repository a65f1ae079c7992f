"""False alarms and detection when PortSurvey's samples are scored as new ones.

python benchmarks/detection.py
"""

import numpy as np
import pandas as pd
from harness import DATA, ROOT

import trilinea
from trilinea.data.replicates import with_replicates
from trilinea.simulate.fluorophores import FOREIGN, band, spectra
from trilinea.solvers.algebra import khatri_rao
from trilinea.workflows.eem.steps import read_study
from trilinea.workflows.recipe_file import read_recipe

RECIPE = ROOT / "examples" / "portsurvey.toml"
AMOUNTS = (0.02, 0.03, 0.05, 0.1, 0.2, 0.5)
OVERLAPS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 1)
FOLDS = 8


def portsurvey(folder):
    recipe = read_recipe(RECIPE)
    study = with_replicates(read_study(folder, recipe.data), recipe.validation.replicates)
    return trilinea.correct(study, **recipe.correct.model_dump(exclude_unset=True))


def candidates(emission, excitation, count=300):
    """Fluorophores of one band, at random places and of random widths."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        absorbs = rng.uniform(255, 420)
        emits = min(absorbs + rng.uniform(40, 180), 560)
        widths = rng.uniform(40, 130), rng.uniform(30, 110)
        yield np.outer(band(emission, emits, widths[0]), band(excitation, absorbs, widths[1]))


def overlap(model, eem):
    """The congruence of an EEM with the nearest mixture, of any signs, of the components."""
    design, cells = khatri_rao(model.factors_[1:])[model.mask_.ravel()], eem[model.mask_]
    return np.linalg.norm(design @ np.linalg.lstsq(design, cells)[0]) / np.linalg.norm(cells)


def alarms(model, eems, foreign):
    """How many of `eems` alarm with each amount of `foreign`, as a share of their norm."""
    ratios = np.nansum(eems**2, (1, 2)) / np.nansum((foreign + 0 * eems) ** 2, (1, 2))
    whole = np.sqrt(ratios)[:, None, None] * foreign
    return np.array([model.check(eems + amount * whole)["alarm"].sum() for amount in AMOUNTS])


def detection(folder):
    study = portsurvey(folder)
    axes, count = (study["emission"].values, study["excitation"].values), study.sizes["sample"]
    dye = np.outer(*spectra(FOREIGN, *axes, np.random.default_rng(0)))
    full = trilinea.Parafac(6, n_jobs=1).fit(study)
    own = [np.outer(em, ex) for em, ex in zip(*(f.T for f in full.factors_[1:]), strict=True)]
    foreign = [dye, *own, *candidates(*axes)]
    folds = pd.factorize(study["Site"].values)[0] % FOLDS
    found, false = np.zeros((len(foreign), len(AMOUNTS))), dict.fromkeys([0.01, 0.05], 0)
    for fold in range(FOLDS):
        model = trilinea.Parafac(6, n_starts=10, n_jobs=1).fit(study.isel(sample=folds != fold))
        eems = study["eem"].values[folds == fold]
        false = {rate: n + model.check(eems, rate)["alarm"].sum() for rate, n in false.items()}
        found += [alarms(model, eems, eem) for eem in foreign]
    for rate, n in false.items():
        print(f"false_alarm={rate}: {n} of {count} held out by site alarm, {n / count:.1%}")
    later = 0
    for cruise in np.unique(study["Cruise"]):
        held = (study["Cruise"] == cruise).values
        model = trilinea.Parafac(6, n_starts=10, n_jobs=1).fit(study.isel(sample=~held))
        later += model.check(study.isel(sample=held))["alarm"].sum()
    print(f"false_alarm=0.01: {later} of {count} held out by cruise alarm, {later / count:.1%}")

    table = pd.DataFrame(100 * found / count, columns=[f"{amount:.0%}" for amount in AMOUNTS])
    rest = table[1 + len(own) :]
    bins = pd.cut([overlap(full, eem) for eem in foreign[1 + len(own) :]], OVERLAPS)
    summary = rest.groupby(bins, observed=True).mean().rename(index=str)
    summary["worst at 10%"] = rest["10%"].groupby(bins, observed=True).min().to_numpy()
    summary["fluorophores"] = rest.groupby(bins, observed=True).size().to_numpy()
    summary.loc[f"dye ({overlap(full, dye):.2f})"] = table.iloc[0]
    summary.loc["the model's own"] = table[1 : 1 + len(own)].mean()
    print("Per cent that alarm, by overlap and amount:", summary.round(0).to_string(), sep="\n")


if __name__ == "__main__":
    detection(DATA / "studies" / "portsurvey")
