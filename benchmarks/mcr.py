"""Curve resolution against pyMCR, and EFA against an SVD per row. One thread, in CPU time.

    pip install ".[benchmark]" && python benchmarks/mcr.py [PART ...]

The parts are: pymcr, efa, features, accuracy. Real data are read from TRILINEA_DATA.
"""

import logging
import os
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from pymcr.mcr import McrAR
from scipy.linalg import svdvals
from threadpoolctl import threadpool_limits

from trilinea import MCR, TrilineaWarning, efa, simplisma
from trilinea.diagnostics.congruence import match_components, tucker_congruence
from trilinea.mcr import chemical_rank
from trilinea.simulate.mixtures import RATES, simulate_chromatograms, simulate_reaction

DATA = Path(os.environ.get("TRILINEA_DATA", Path(__file__).parents[2] / "shared" / "data"))
# pyMCR has reached our lack of fit when it comes within this share of it.
SAME_FIT = 1e-3
PATIENCE = 90  # seconds


def real(name):
    return np.load(DATA / "arrays" / f"{name}.npz")


def timed(function, repeats=1):
    """The median seconds, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        seconds.append(time.process_time() - start)
    return np.median(seconds), result


def image(count=5):
    """100 x 100 pixels of smoothly mixed species, with 500 channels and 1 % noise."""
    rng = np.random.default_rng(0)
    pixels = np.indices((100, 100)).reshape(2, -1).T / 100
    distances = np.sum((pixels[:, None, None] - rng.random((count, 4, 2))) ** 2, axis=-1)
    maps = np.exp(-distances / 0.04).sum(axis=2)
    offsets = np.linspace(0, 1, 500) - rng.random((count, 6, 1))
    spectra = np.sum(1 / (1 + (offsets / rng.uniform(0.01, 0.08, (count, 6, 1))) ** 2), axis=1)
    clean = maps @ spectra
    return rng.normal(clean, 0.01 * clean.max())


def run_pymcr(data, start, goal):
    """Seconds and lack of fit at each iteration, until pyMCR gets to `goal` or out of time."""
    free = dict.fromkeys(["tol_increase", "tol_n_increase", "tol_n_above_min"])
    model = McrAR("NNLS", "NNLS", max_iter=10**6, c_constraints=[], st_constraints=[], **free)
    mean_square, path, began = np.mean(data**2), [], time.process_time()

    def watch(*_):
        path.append((time.process_time() - began, 100 * np.sqrt(model.err[-1] / mean_square)))
        if path[-1][1] <= goal or path[-1][0] > PATIENCE:
            raise StopIteration

    try:
        model.fit(data, ST=start, post_iter_fcn=watch)
    except StopIteration:
        return path


def pymcr():
    """Both start from the same SIMPLISMA spectra, with non-negativity in both modes."""
    for name, data, count in [
        ("als2004", np.vstack(real("als2004")["x"]), 4),
        ("image", image(), 5),
    ]:
        start = simplisma(data, count).spectra.clip(0)
        MCR(count, n_starts=1).fit(data)  # compiles, or loads the compiled code
        ours, model = timed(partial(MCR(count, init=start, n_starts=1).fit, data), 5)
        default = timed(partial(MCR(count).fit, data), 3)[0]
        path = run_pymcr(data, start, model.lack_of_fit_ * (1 + SAME_FIT))
        sweeps, (theirs, reached) = len(path), path[-1]
        rough = next((t for t, fit in path if fit <= 1.01 * model.lack_of_fit_), theirs)
        print(f"{name}: Trilinea {ours:.4f} s to {model.lack_of_fit_:.4f} %;", end=" ")
        print(f"pyMCR {theirs:.2f} s ({sweeps} sweeps) to {reached:.4f} %: {theirs / ours:.0f} x")
        print(f"    pyMCR is within a hundredth of that after {rough:.2f} s: {rough / ours:.0f} x")
        print(f"    with SIMPLISMA and five starts, the default: {default:.4f} s")


def efa_speed():
    """The SVDs are those of every twentieth row, with their time multiplied by twenty."""
    truth = simulate_chromatograms([[1, 0.6, 0.8]], noise=0)
    for length in (200, 3000):
        rows = np.linspace(0, 80, length).round().astype(int)
        data = np.random.default_rng(0).normal(truth.runs[0].values[rows], 0.005)
        ours, found = timed(partial(efa, data, 3), 3)
        ends = np.arange(10, length, 20)
        parts = [*(data[: end + 1] for end in ends), *(data[end:] for end in ends)]
        theirs, exact = timed(lambda parts=parts: np.array([svdvals(p)[:3] for p in parts]))
        error = np.abs(np.vstack([found.forward[ends], found.backward[ends]])[:, :3] - exact)
        clear = exact > 3 * svdvals(data)[3]
        print(f"EFA of {data.shape}: {ours:.3f} s against {20 * theirs:.2f} s:", end=" ")
        print(
            f"{20 * theirs / ours:.0f} x; signal traces within {(error / exact)[clear].max():.2%}"
        )


def features():
    runs, large, reaction = real("als2004")["x"], image(), simulate_reaction().runs
    holed = np.where(np.random.default_rng(0).random(large.shape) < 0.1, np.nan, large)
    cases = {
        "als2004, unimodal": (MCR(4, concentrations="unimodal"), runs),
        "als2004, trilinear": (MCR(4, trilinear=True), runs),
        "als2004, tailing": (MCR(4, concentrations="tailing"), runs),
        "reaction, closure": (MCR(3, closure=1, concentrations="unimodal"), reaction),
        "reaction, hard": (MCR(3, kinetics={"mechanism": "A->B->C", "per_run": True}), reaction),
        "image": (MCR(5), large),
        "image, 10 % missing": (MCR(5), holed),
        "image, one window": (MCR(5, spectral_windows={0: (0, 490)}), large),
    }
    MCR(4, concentrations="unimodal").fit(runs).bands()
    for name, (model, data) in cases.items():
        fit = timed(partial(model.fit, data))[0]
        print(f"{name:22} fit {fit:6.2f} s   bands {timed(model.bands)[0]:6.2f} s")
    for name, data in [("image", large), ("image, 10 % missing", holed)]:
        print(f"{name:22} rank {timed(partial(chemical_rank, data))[0]:5.2f} s")


def accuracy():
    def show(name, model, reference, channels=slice(None)):
        pair = reference[:, channels].T, model.spectra_[:, channels].T
        order = match_components([pair[0]], [pair[1]])
        congruence = np.diag(tucker_congruence(pair[0], pair[1][:, order])).round(4)
        trust = model.bands().table["trust"].to_numpy()[order].round(3)
        print(f"{name}: {model.lack_of_fit_:.3f} %, congruence {congruence}, trust {trust}")

    hplc, carbs, gcms, uvvis = map(real, ["als2004", "carbs", "gcms_coelution", "uvvis_kinetics"])
    for settings in [{}, {"concentrations": "unimodal"}, {"trilinear": True}]:
        show(f"als2004 {settings}", MCR(4, **settings).fit(hplc["x"]), hplc["s_ref"])
    show("carbs", MCR(3).fit(carbs["x"]), carbs["s_true"])
    for name, count, species in [("x1", 4, slice(3)), ("x2", 2, slice(3, 5))]:
        model = MCR(count, concentrations="unimodal").fit(gcms[name])
        show(f"gcms {name}", model, gcms["s_library"][species], gcms["mz"] >= 82)
    spectra = uvvis["x"][:, (uvvis["wavelength"] >= 300) & (uvvis["wavelength"] <= 500)]
    model = MCR(3, kinetics="A -> B -> C").fit(spectra, times=uvvis["time_s"] / 60)
    print(f"uvvis_kinetics: lack of fit {model.lack_of_fit_:.4f} %\n{model.rates_}")

    model = MCR(3, kinetics={"mechanism": "A -> B -> C", "per_run": True})
    tables = [model.fit(simulate_reaction(seed=seed).runs).rates_ for seed in range(40)]
    values, errors = (np.array([t[key] for t in tables]) for key in ("value", "standard_error"))
    misses = np.abs(values - np.ravel(RATES, "F"))
    print(f"40 simulations: constants within {(misses / values).max():.2%};", end=" ")
    print(f"{np.mean(misses < 1.96 * errors):.0%} within 1.96 standard errors")


if __name__ == "__main__":
    logging.getLogger("pymcr").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", TrilineaWarning)
    parts = {"pymcr": pymcr, "efa": efa_speed, "features": features, "accuracy": accuracy}
    with threadpool_limits(1):
        for part in sys.argv[1:] or parts:
            parts[part]()
