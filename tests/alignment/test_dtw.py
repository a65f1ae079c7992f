import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trilinea import TrilineaError, dtw


def plain_totals(costs, penalty):
    totals = np.full(np.add(costs.shape, 1), np.inf)
    totals[0, 0] = 0
    for i, j in np.ndindex(costs.shape):
        straight = min(totals[i, j + 1], totals[i + 1, j]) + penalty
        totals[i + 1, j + 1] = costs[i, j] + min(totals[i, j], straight)
    return totals[1:, 1:]


@given(
    st.integers(0, 999),
    st.integers(2, 40),
    st.integers(2, 40),
    st.sampled_from([0, 0.7]),
    st.booleans(),
)
def test_the_path_is_the_cheapest(seed, n, m, penalty, open_end):
    rng = np.random.default_rng(seed)
    signal, reference, weights = rng.normal(size=(n, 3)), rng.normal(size=(m, 3)), rng.random(3)
    signal[rng.random(signal.shape) < 0.1] = np.nan
    costs = np.nan_to_num((signal[:, None] - reference) ** 2) @ weights
    last = plain_totals(costs, penalty)[-1]
    result = dtw(signal, reference, weights=weights, penalty=penalty, open_end=open_end)
    assert result.distance**2 == pytest.approx(last.min() if open_end else last[-1])
    steps = np.diff(result.path, axis=0)
    assert set(map(tuple, steps)) <= {(0, 1), (1, 0), (1, 1)}
    along = costs[tuple(result.path.T)].sum() + penalty * (steps.sum(axis=1) == 1).sum()
    assert along == pytest.approx(result.distance**2)


@given(st.integers(0, 999), st.integers(2, 60), st.integers(2, 60), st.integers(0, 6))
def test_a_window_gives_the_cheapest_path_within_it(seed, n, m, window):
    rng = np.random.default_rng(seed)
    signal, reference = rng.normal(size=n), rng.normal(size=m)
    i, j = np.indices((n, m))
    inside = (j + 1 + window > i * m / n) & (j - window < (i + 1) * m / n)
    costs = np.where(inside, (signal[:, None] - reference) ** 2, np.inf)
    result = dtw(signal, reference, window=window)
    assert result.distance**2 == pytest.approx(plain_totals(costs, 0)[-1, -1])
    assert costs[tuple(result.path.T)].sum() == pytest.approx(result.distance**2)


def test_it_agrees_with_dtaidistance():
    peer = pytest.importorskip("dtaidistance.dtw_ndim")
    signal, reference = np.random.default_rng(0).normal(size=(2, 80, 3)).cumsum(axis=1)
    result = dtw(signal[:70], reference)
    assert result.distance == pytest.approx(peer.distance(signal[:70], reference, use_c=True))
    assert result.path.tolist() == np.array(peer.warping_path(signal[:70], reference)).tolist()


def test_matched_points_are_averaged():
    result = dtw([0, 0.2, 5, 9], [0.1, 5, 5, 9])
    np.testing.assert_allclose(result.warped, [0.1, 5, 5, 9])
    np.testing.assert_allclose(result.positions, [0.5, 2, 2, 3])


def test_an_open_end_finds_how_far_a_signal_has_come():
    reference = np.arange(50.0) ** 2
    result = dtw(np.repeat(reference[:20], 2), reference, open_end=True)
    np.testing.assert_array_equal(result.warped[:20], reference[:20])
    assert np.isnan(result.warped[20:]).all()


def test_several_signals(chromatograms):
    signals, positions = chromatograms(4)
    result = dtw(signals * 1e-12, 0, window=30, n_jobs=1)
    assert np.abs(result.positions - positions)[:, signals[0] > 0.2].max() < 1.5
    assert result.distance[0] == 0


@pytest.mark.parametrize(
    "settings", [{"weights": [1, 2]}, {"weights": [0]}, {"penalty": -1}, {"window": -1}]
)
def test_bad_settings(settings):
    with pytest.raises(TrilineaError, match=next(iter(settings))):
        dtw([1, 2, 3], [1, 2], **settings)


def test_a_matrix_that_would_fill_the_memory_is_refused():
    with pytest.raises(TrilineaError, match="window"):
        dtw(np.ones(10**5), np.ones(10**5))
