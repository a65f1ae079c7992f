import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trilinea.diagnostics.control_charts import Chart, sustained, tail_quantile


@given(st.lists(st.floats(0, 9) | st.just(np.nan), min_size=1, max_size=12), st.integers(1, 4))
def test_a_run_passes_over_gaps(values, run):
    seen, expected = [], []
    for value in values:
        seen += [value] * (value == value)
        expected.append(min(seen[-run:]) if value == value and len(seen) >= run else 0)
    assert sustained(np.array([values]), run)[0].tolist() == expected


def test_the_limit_for_squares_is_a_scaled_chi_square():
    values = 3 * np.random.default_rng(0).chisquare(7, (20_000, 5))
    expected = 3 * stats.chi2.ppf([0.95, 0.99], 7)
    assert Chart.of_squares(values, 3, 0.01, 0).limits[:, 2] == pytest.approx(expected, rel=0.015)


def test_the_limit_for_distances_is_the_f_law():
    rank, count = 3, 30
    factor = rank * (count**2 - 1) / (count * (count - rank))
    law = stats.f(rank, count - rank, scale=factor)
    held_out = law.ppf(np.linspace(0, 1, 2002)[1:-1, None])
    chart = Chart.of_distances(held_out, np.array([rank]), count, 1, 0.01)
    assert chart.limits[:, 0] == pytest.approx(law.ppf([0.95, 0.99]), rel=0.015)


def test_a_gross_batch_hardly_moves_the_limits():
    values = np.random.default_rng(0).chisquare(7, (60, 50))
    clean = Chart.of_squares(values, 3, 0.01, 0)
    values[0] *= 1800
    spoilt = Chart.of_squares(values, 3, 0.01, 0)
    assert spoilt.limits == pytest.approx(clean.limits, rel=0.1)
    assert (spoilt.action < 1.5 * clean.action).all()


@pytest.mark.parametrize("chance", [0.01, 0.05, 0.5])
def test_the_tail_quantile_is_exceeded_as_often_as_stated(chance):
    samples = np.random.default_rng(0).exponential(size=(2000, 30))
    exceeded = np.exp([-tail_quantile(peaks, chance) for peaks in samples])
    assert exceeded.mean() == pytest.approx(chance, rel=0.15)
