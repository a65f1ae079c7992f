"""One suite for all constraints: each must give what a slow, obvious solver gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline
from scipy.optimize import nnls

from trilinea.solvers.constraints import NAMES, Constraint
from trilinea.solvers.cp import Engine
from trilinea.solvers.observations import Observations

INTERVALS = 3


def cones(name, length):
    """The constraint as a union of cones, each given by its generators in columns."""
    if name == "none":
        return [np.hstack([np.eye(length), -np.eye(length)])]
    if name == "nonnegative":
        return [np.eye(length)]
    if name == "smooth":
        knots = np.arange(-3, INTERVALS + 4) * (length - 1) / INTERVALS
        return [BSpline.design_matrix(np.arange(length), knots, 3, extrapolate=True).toarray()]
    # A unimodal profile is a sum of plateaus that all hold its peak.
    index = np.arange(length)
    return [
        np.column_stack(
            [
                (low <= index) & (index <= high)
                for low in range(peak + 1)
                for high in range(peak, length)
            ]
        )
        * 1.0
        for peak in range(length)
    ]


def slow_optimum(name, design, target):
    """The least squared error of `design @ x` against `target`, over feasible x."""
    return min(
        nnls(design @ cone, target, maxiter=10_000)[1] ** 2 for cone in cones(name, design.shape[1])
    )


def is_feasible(name, profile):
    return slow_optimum(name, np.eye(len(profile)), profile) < 1e-16 + 1e-12 * profile @ profile


def constraint(name, length):
    return Constraint(name, knot_spacing=(length - 1) / INTERVALS)


def project(name, values, weights):
    """The engine's fit of one profile: the scores of a rank-one model of one cell per sample."""
    modes = [constraint(name, len(values)), Constraint("none"), Constraint("none")]
    engine = Engine(1, modes, {1: np.ones((1, 1)), 2: np.ones((1, 1))}, 1e-12, 10)
    observed = Observations(values[:, None, None], weights[:, None, None])
    return engine.fit(observed, 1, 0).factors[0][:, 0]


@pytest.mark.parametrize("name", NAMES)
@given(length=st.integers(6, 12), seed=st.integers(0, 10**6))
def test_one_profile_is_the_weighted_least_squares_optimum(name, length, seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(1, 1, length), rng.uniform(0.1, 3, length)
    weights[rng.integers(length)] *= seed % 2  # an unobserved point, half of the time

    found = project(name, values, weights)

    assert is_feasible(name, found)
    best = slow_optimum(name, np.diag(np.sqrt(weights)), np.sqrt(weights) * values)
    assert weights @ (found - values) ** 2 == pytest.approx(best, rel=1e-8, abs=1e-12)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("mode", range(3))
def test_no_loading_of_a_fitted_model_can_be_bettered(planted, name, mode):
    array, _ = planted((9, 8, 10), 2, noise=0.1, missing=0.1)
    modes = [constraint(name, n) if m == mode else Constraint() for m, n in enumerate(array.shape)]
    solution = Engine(2, modes, {}, 1e-13, 20_000).fit(Observations(array), 3, 0)

    seen = ~np.isnan(array)
    parts = np.einsum("if,jf,kf->fijk", *solution.factors)
    assert np.nansum((array - parts.sum(axis=0)) ** 2) == pytest.approx(solution.sse)
    for component in range(2):
        assert is_feasible(name, solution.factors[mode][:, component])
        vectors = [factor[:, component] for factor in solution.factors]
        columns = [
            np.einsum("i,j,k->ijk", *vectors[:mode], unit, *vectors[mode + 1 :])[seen]
            for unit in np.eye(array.shape[mode])
        ]
        best = slow_optimum(name, np.column_stack(columns), (array - parts[1 - component])[seen])
        assert solution.sse == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("name", NAMES)
def test_the_sse_never_rises(planted, name):
    array, _ = planted((8, 14, 9), 3, noise=0.05, missing=0.2)
    modes = [Constraint(), constraint(name, 14), Constraint()]
    errors = [
        Engine(3, modes, {}, 0.0, sweeps).fit(Observations(array), 1, 0).sse
        for sweeps in range(1, 40)
    ]
    assert (np.diff(errors) <= 1e-12 * errors[0]).all()
    assert errors[-1] < errors[0]


@pytest.mark.parametrize("profile", [[5, 4, 3, 2, 1], [1, 2, 3, 4, 5], [0, 2, 2, 1, 0]])
def test_a_unimodal_profile_is_unchanged(profile):
    np.testing.assert_allclose(project("unimodal", np.array(profile, float), np.ones(5)), profile)
