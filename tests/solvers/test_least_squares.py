import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from trilinea.solvers.cp import solve_scores
from trilinea.solvers.observations import Observations


def solve(design, targets, nonnegative):
    return solve_scores(Observations(targets), [design], nonnegative)


@given(
    st.integers(1, 9), st.integers(1, 40), st.integers(0, 10**6), st.sampled_from([0, 0.9, 0.999])
)
def test_nonnegative_solutions_match_scipy(variables, count, seed, collinearity):
    rng = np.random.default_rng(seed)
    design = (1 - collinearity) * rng.normal(size=(30, variables)) + collinearity * rng.normal(
        size=(30, 1)
    )
    targets = rng.normal(size=(count, 30))
    targets[rng.random(targets.shape) < 0.1] = np.nan

    found = solve(design, targets, True)

    assert (found >= 0).all()
    for row, solution in zip(targets, found, strict=True):
        seen = ~np.isnan(row)
        best = nnls(design[seen], row[seen])[1]
        assert np.linalg.norm(design[seen] @ solution - row[seen]) == pytest.approx(best, rel=1e-8)


def test_unconstrained_solutions_match_lstsq():
    rng = np.random.default_rng(0)
    design, targets = rng.normal(size=(25, 6)), rng.normal(size=(37, 25))
    np.testing.assert_allclose(
        solve(design, targets, False), np.linalg.lstsq(design, targets.T)[0].T
    )


@pytest.mark.parametrize("nonnegative", [True, False])
def test_repeated_and_empty_columns_still_give_the_best_fit(nonnegative):
    rng = np.random.default_rng(1)
    base = rng.random((20, 2))
    design = np.column_stack([base, base[:, 0], np.zeros(20)])
    targets = rng.random((5, 2)) @ base.T
    np.testing.assert_allclose(solve(design, targets, nonnegative) @ design.T, targets)
