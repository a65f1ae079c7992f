"""Tyrosine lies on water's Raman line, where the gaps can hide it."""

import numpy as np
import pytest
import xarray as xr

import trilinea
from trilinea.eem.bands import distances

EM, EX = np.arange(280, 561, 2.0), np.arange(250, 441, 5.0)
PEAKS = [(310, 430, 24, 30), (280, 345, 12, 20), (360, 490, 26, 32), (275, 305, 10, 11)]


def bump(axis, centre, width):
    return np.exp(-0.5 * ((axis - centre) / width) ** 2)


def tyrosine_fmax(scatter, seed):
    """Mean Fmax of the tyrosine-like component, over its true value."""
    rng = np.random.default_rng(seed)
    amounts = rng.uniform(0.2, 1, (20, 4))
    shapes = [np.outer(bump(EM, em, wide), bump(EX, ex, narrow)) for ex, em, narrow, wide in PEAKS]
    lines = distances(EM, EX)
    eems = np.tensordot(amounts, shapes, 1) + rng.normal(0, 0.003, (20, len(EM), len(EX)))
    eems += scatter * (5 * bump(lines["rayleigh1"], 0, 4) + 0.3 * bump(lines["raman1"], 0, 5))
    labelled = xr.DataArray(
        eems, {"emission": EM, "excitation": EX}, ("sample", "emission", "excitation")
    )
    fmax = trilinea.Parafac(4, n_starts=6).fit(trilinea.correct(labelled)).fmax_.values
    match = np.corrcoef(amounts[:, 3], fmax.T)[0, 1:].argmax()
    return fmax[:, match].mean() / amounts[:, 3].mean()


def test_its_peak_is_not_taken_for_scatter():
    assert tyrosine_fmax(scatter=0, seed=0) == pytest.approx(1, abs=0.01)


@pytest.mark.filterwarnings("ignore:.*lies in missing cells")
@pytest.mark.parametrize("seed", range(3))
def test_its_fmax_does_not_run_away_under_wide_bands(seed):
    assert 0.5 < tyrosine_fmax(scatter=1, seed=seed) < 1.2
