"""False alarms, detection, speed and memory of scoring new samples.

Run: python benchmarks/monitoring.py detection|speed path/to/studies/portsurvey
     python benchmarks/monitoring.py memory
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import nnls

import trilinea
from trilinea.data.replicates import with_replicates
from trilinea.simulate import simulate_study, write_aqualog
from trilinea.simulate.fluorophores import FOREIGN, band, spectra
from trilinea.solvers.algebra import khatri_rao
from trilinea.workflows.eem.analysis import read_study
from trilinea.workflows.recipe_file import read_recipe

RECIPE = Path(__file__).parents[1] / "examples" / "portsurvey.toml"
AMOUNTS = (0.02, 0.03, 0.05, 0.1, 0.2, 0.5)
OVERLAPS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 1)
FOLDS = 8
# A child starts with its parent's peak, so a small process stands between.
PEAK = (
    "import resource as r, subprocess, sys; subprocess.check_call(sys.argv[1:]); "
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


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


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def speed(folder, count=10_000):
    study = portsurvey(folder)
    model = trilinea.Parafac(6, n_starts=10, n_jobs=1).fit(study)
    eems = study["eem"].values[np.arange(count) % study.sizes["sample"]]
    mask = model.mask_.ravel()
    design = khatri_rao(model.factors_[1:])[mask]

    def loop():
        """The design is made once, and cut down only for a sample with gaps of its own."""
        results = np.empty((count, 7))
        for row, eem in zip(results, eems.reshape(count, -1), strict=True):
            cells = eem[mask]
            seen = cells == cells
            problem = (design, cells) if seen.all() else (design[seen], cells[seen])
            row[:6], norm = nnls(*problem)
            row[6] = norm / np.sqrt(len(problem[1]))
        return results

    columns = [*model.get_feature_names_out(), "residual"]
    np.testing.assert_allclose(model.check(eems)[columns], loop(), atol=1e-9)
    # Taking turns spreads any other load on the machine over both.
    rounds = [(seconds(lambda: model.check(eems)), seconds(loop)) for _ in range(7)]
    ours, theirs = np.min(rounds, axis=0)
    print(f"{count} EEMs of {eems.shape[1]} x {eems.shape[2]}, 6 components, one thread")
    print(f"Parafac.check, with all statistics  {ours:.4f} s")
    print(f"a loop of scipy.optimize.nnls       {theirs:.4f} s")
    print(f"ratio                               {theirs / ours:.1f}")


def memory(counts=(500, 2000, 5000)):
    """`trilinea project` in a process of its own, then the polls of a watch. Not on Windows."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        write_aqualog(simulate_study(4, 50, replicates=1).study, root / "known")
        model = trilinea.Parafac(4, n_starts=4, n_jobs=1).fit(trilinea.load_study(root / "known"))
        trilinea.save(model, root / "model.nc")
        files = sorted((root / "known").glob("*.dat"))
        (new := root / "new").mkdir()

        def add(number):
            for file in files[3 * (number % 50) :][:3]:
                (new / f"{number}-{file.name}").hardlink_to(file)

        for done, count in zip((0, *counts), counts, strict=False):
            for number in range(done, count):
                add(number)
            line = [sys.executable, "-m", "trilinea", "project", "model.nc", "new"]
            start = time.perf_counter()
            printed = subprocess.check_output([sys.executable, "-c", PEAK, *line], cwd=root)
            peak = int(printed.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)
            print(f"{count:6} samples: {peak:.0f} MB at most, {time.perf_counter() - start:.1f} s")
        with trilinea.monitoring.Watcher(model, new, root / "watch" / "results.csv", 0) as watcher:
            print(f"watch, first poll         {seconds(watcher.poll):.3f} s")
            print(f"watch, nothing new        {seconds(watcher.poll):.3f} s")
            add(counts[-1])
            print(f"watch, one sample more    {seconds(watcher.poll):.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["detection", "speed", "memory"])
    parser.add_argument("folder", type=Path, nargs="?", help="the folder of the PortSurvey study")
    options = parser.parse_args()
    if options.part == "memory":
        memory()
    elif options.folder is None:
        parser.error(f"{options.part} needs the folder of the PortSurvey study")
    else:
        {"detection": detection, "speed": speed}[options.part](options.folder)


if __name__ == "__main__":
    main()
