import runpy
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import trilinea
from trilinea import TrilineaError, cow

plain_cow = runpy.run_path(str(Path(__file__).with_name("plain_cow.py")))["plain_cow"]


@given(
    st.integers(0, 999),
    st.integers(20, 150),
    st.integers(6, 20),
    st.integers(0, 3),
    st.integers(1, 3),
)
def test_borders_are_those_of_the_plain_version(seed, points, segment, slack, channels):
    signal, reference = np.random.default_rng(seed).normal(size=(2, points, channels)).cumsum(1)
    borders, _ = plain_cow(signal, reference, segment, slack)
    assert cow(signal, reference, segment, slack).path[:, 0].tolist() == borders.tolist()


def test_no_other_borders_correlate_better():
    signal, reference = np.random.default_rng(0).normal(size=(2, 29))
    nodes = np.arange(0, 29, 7)

    def total(borders):
        warped = np.interp(np.interp(range(29), nodes, borders), range(29), signal)
        return sum(np.corrcoef(warped[a : a + 8], reference[a : a + 8])[0, 1] for a in nodes[:-1])

    options = [
        np.cumsum([0, *steps]) for steps in product(range(5, 10), repeat=4) if sum(steps) == 28
    ]
    assert cow(signal, reference, 8, 2).path[:, 0].tolist() == max(options, key=total).tolist()


def test_the_authors_demo(reference_data):
    demo = np.load(reference_data / "arrays" / "cow_demo.npz")
    result = cow(demo["x"][1], demo["x"][0], 50, 10)
    assert result.correlation_before == pytest.approx(0.426, abs=5e-4)
    assert np.corrcoef(result.warped, demo["x"][0])[0, 1] == pytest.approx(result.correlation)
    assert result.correlation > 0.92
    assert result.path.T.tolist() == [
        demo[f"ref_nodes_{n}"].tolist() for n in ("sample", "reference")
    ]
    np.testing.assert_allclose(result.warped, demo["ref_warped"], atol=1e-9)


def test_gas_chromatograms_line_up(reference_data):
    signals = np.load(reference_data / "arrays" / "gaschrom.npz")["x"]
    warped = cow(signals, signals[0], 100, 5, n_jobs=1).warped
    assert np.corrcoef(signals)[0].min() < 0.2
    assert np.corrcoef(warped)[0].min() > 0.9


def test_the_search_recovers_a_planted_drift_and_keeps_areas(chromatograms):
    signals, positions = chromatograms(6)
    result = cow(signals, 0, n_jobs=1)
    peaks = signals[0] > 0.2
    assert np.abs(result.positions - positions)[:, peaks].max() < 1
    np.testing.assert_allclose(result.warped.sum(axis=1), signals.sum(axis=1), rtol=0.03)
    best = result.search.loc[result.search["warping_effect"].idxmax()]
    assert (result.segment, result.slack) == (best["segment"], best["slack"])


def test_many_at_once_equal_one_by_one_for_any_threads(chromatograms):
    signals, _ = chromatograms(4)
    each = [cow(signal, signals[0], 50, 4).warped for signal in signals]
    np.testing.assert_array_equal(cow(signals, signals[0], 50, 4, n_jobs=2).warped, each)


@pytest.mark.parametrize("align", [partial(cow, segment=50, slack=4), trilinea.dtw])
def test_a_list_of_signals_of_different_lengths(chromatograms, align):
    signals = [signal[: 590 + 5 * at] for at, signal in enumerate(chromatograms(3)[0])]
    each = [align(signal, signals[1]).warped for signal in signals]
    np.testing.assert_array_equal(align(signals, 1).warped, each)


def test_the_automatic_reference_is_the_middle_one():
    signals = np.exp(-(((np.arange(100) - np.c_[[44, 56, 50]]) / 6) ** 2))
    np.testing.assert_array_equal(cow(signals, None, 20, 4).reference, signals[2])


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e6)])
def test_unit_and_baseline_do_not_matter(chromatograms, scale, offset):
    (reference, signal), _ = chromatograms(2)
    moved = cow(signal * scale + offset, reference * scale, 50, 4)
    np.testing.assert_array_equal(moved.path, cow(signal, reference, 50, 4).path)


def test_flat_signals_stay_in_place():
    result = cow(np.full(100, 0.1), np.arange(100.0) ** 2, 20, 4)
    np.testing.assert_array_equal(result.positions, np.arange(100))


def test_other_lengths_gaps_and_a_limit_on_the_shift(chromatograms):
    (reference, signal), _ = chromatograms(2, seed=3)
    longer = np.interp(np.linspace(0, 599, 900), range(600), signal)
    longer[300:305] = np.nan
    result = cow(longer, reference, 50, 4)
    assert result.correlation > 0.995 > 0.8 > result.correlation_before
    assert 2 <= np.isnan(result.warped).sum() <= 5
    limited = cow(signal, reference, 50, 4, max_shift=2)
    assert np.abs(limited.positions - np.arange(600)).max() == 2


def test_channels_are_matched_by_name_and_labels_survive_saving(chromatograms, tmp_path):
    signals, _ = chromatograms(3)
    coords = {"sample": ["a", "b", "c"], "time": np.arange(600) / 10, "mz": [50.0, 60.0]}
    cube = xr.DataArray(np.stack([signals, signals**4], axis=2), coords)
    result = cow(cube.isel(mz=[1, 0]), cube[0], 50, 4)
    xr.testing.assert_equal(result.warped, cube.copy(data=cow(cube.values, 0, 50, 4).warped))
    trilinea.save(result, tmp_path / "warping.nc")
    xr.testing.assert_equal(trilinea.load(tmp_path / "warping.nc").warped, result.warped)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones(50), np.ones(50), 60, 2), "segment must be"),
        ((np.ones(50), np.ones(50), 10, 9), "at least 3 less"),
        ((np.ones(50), np.ones(50), 10, -1), "slack must be"),
        ((np.ones(50), np.ones((50, 2)), 10, 2), "does not suit"),
        ((np.ones(50), None, 10, 2), "reference must be"),
        ((np.full(50, np.nan), np.ones(50), 10, 2), "no values"),
        ((np.full(50, np.inf), np.ones(50), 10, 2), "infinite"),
        ((np.ones(10**6), np.ones(10**6), 10, 5), "max_shift"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(TrilineaError, match=message):
        cow(*arguments)
