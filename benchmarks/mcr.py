"""Curve resolution against pyMCR, and EFA against an SVD per row."""

import logging
import time
from functools import partial

import numpy as np
from harness import Row, Timing, array, ours, theirs
from pymcr.mcr import McrAR
from scipy.linalg import svdvals

from trilinea import MCR, efa, simplisma
from trilinea.simulate.mixtures import simulate_chromatograms, simulate_reaction

# pyMCR has reached our lack of fit when it comes within this share of it.
SAME_FIT = 1e-3
PATIENCE = 20  # seconds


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


def against_pymcr(name, data, count):
    """Both start from the same SIMPLISMA spectra, with non-negativity in both modes."""
    start = simplisma(data, count).spectra.clip(0)
    own = ours(lambda: MCR(count, init=start, n_starts=1).fit(data).lack_of_fit_)
    path = theirs(partial(run_pymcr, data, start, own.result * (1 + SAME_FIT))).result
    seconds, reached = path[-1]
    rough = next((t for t, fit in path if fit <= 1.01 * own.result), seconds)
    quality = (
        f"Lack of fit {own.result:.4f}, {reached:.4f} %; within 1 % of ours after {rough:.2g} s"
    )
    return Row(f"`MCR`, {name}", own, "pyMCR", Timing(seconds), quality)


def evolving(length):
    """The SVDs are those of every twentieth row, with their time multiplied by twenty."""
    truth = simulate_chromatograms([[1, 0.6, 0.8]], noise=0)
    rows = np.linspace(0, 80, length).round().astype(int)
    data = np.random.default_rng(0).normal(truth.runs[0].values[rows], 0.005)
    own, ends = ours(partial(efa, data, 3)), np.arange(10, length, 20)
    parts = [*(data[: end + 1] for end in ends), *(data[end:] for end in ends)]
    other = theirs(lambda: np.array([svdvals(part)[:3] for part in parts]))
    found = np.vstack([own.result.forward[ends], own.result.backward[ends]])[:, :3]
    error = np.abs(found / other.result - 1)[other.result > 3 * svdvals(data)[3]].max()
    task, quality = f"`efa`, {length:,} × 151", f"Signal traces within {100 * error:.2f} %"
    return Row(task, own, "An SVD per row", Timing(20 * other.seconds), quality)


def measure():
    logging.getLogger("pymcr").setLevel(logging.ERROR)
    runs = array("als2004")["x"]
    yield against_pymcr("four HPLC-DAD runs", np.vstack(runs), 4)
    yield against_pymcr("an image of 10,000 × 500", image(), 5)
    yield from map(evolving, (200, 3000))
    unimodal = ours(partial(MCR(4, concentrations="unimodal").fit, runs))
    yield Row("The four runs, unimodal, five starts", unimodal)
    yield Row("Their feasible bands", ours(unimodal.result.bands, 1))
    kinetic = MCR(3, kinetics={"mechanism": "A->B->C", "per_run": True})
    yield Row("A kinetic model of three runs", ours(partial(kinetic.fit, simulate_reaction().runs)))
