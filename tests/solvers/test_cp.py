import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from trilinea.solvers.algebra import reconstruct
from trilinea.solvers.compression import Compression
from trilinea.solvers.constraints import Constraint
from trilinea.solvers.cp import Engine
from trilinea.solvers.observations import Observations
from trilinea.solvers.starts import trilinear_start


def fit(array, rank, starts=6, weights=None, name="nonnegative", tol=1e-10, **options):
    engine = Engine(rank, [Constraint(name)] * array.ndim, {}, tol, 5000)
    return engine.fit(Observations(array, weights), starts, 0, **options)


def slow_sweep(array, weights, factors):
    """One round of alternating non-negative least squares, row by row. Returns the SSE."""
    factors = [factor.copy() for factor in factors]
    roots = np.sqrt(weights * ~np.isnan(array))
    values = roots * np.nan_to_num(array)
    for mode, factor in enumerate(factors):
        others = factors[:mode] + factors[mode + 1 :]
        design = np.array(
            [
                np.prod([f[i] for f, i in zip(others, cell, strict=True)], axis=0)
                for cell in np.ndindex(*map(len, others))
            ]
        )
        for row in range(len(factor)):
            root, value = (np.take(a, row, mode).ravel() for a in (roots, values))
            factor[row] = nnls(root[:, None] * design, value)[0]
    return np.sum((values - roots * reconstruct(factors)) ** 2)


def with_gaps(array, kind, rng):
    array, weights = array.copy(), None
    if kind in ("shared", "stray"):
        array[:, rng.random(array.shape[1:]) < 0.2] = np.nan
    if kind == "stray":
        array[:2, 0] = np.nan
    if kind == "scattered":
        array[rng.random(array.shape) < 0.2] = np.nan
    if kind == "weights":
        weights = rng.uniform(0, 2, array.shape)
    if kind == "shared weights":
        weights = np.broadcast_to(rng.uniform(0, 2, array.shape[1:]), array.shape)
    return array, weights


@pytest.mark.parametrize(
    "kind", ["none", "shared", "stray", "scattered", "weights", "shared weights"]
)
@pytest.mark.parametrize(
    "shape", [(5, 19, 7), (40, 9, 17), (16, 6, 33), (35, 5, 4, 6), (4, 3, 5, 4, 3)]
)
def test_the_solution_is_a_stationary_point_of_the_exact_problem(planted, shape, kind):
    array, weights = with_gaps(planted(shape, 3, noise=0.05)[0], kind, np.random.default_rng(1))
    solution = fit(array, 3, weights=weights)

    weights = np.ones(shape) if weights is None else weights
    assert solution.sse == pytest.approx(
        np.nansum(weights * (array - reconstruct(solution.factors)) ** 2)
    )
    assert slow_sweep(array, weights, solution.factors) == pytest.approx(solution.sse, rel=1e-7)


@given(
    st.lists(st.integers(4, 36), min_size=3, max_size=3), st.integers(1, 3), st.integers(0, 10**6)
)
def test_exact_data_of_any_shape_are_fitted_exactly(planted, shape, rank, seed):
    array, _ = planted(shape, rank, seed)
    solution = fit(array, rank)
    assert np.linalg.norm(array - reconstruct(solution.factors)) < 1e-4 * np.linalg.norm(array)


def test_strictly_positive_factors_converge_though_no_constraint_is_active(recovery):
    rng = np.random.default_rng(0)
    factors = [rng.uniform(0.5, 1.5, (length, 3)) for length in (20, 15, 12)]
    solution = fit(reconstruct(factors), 3)
    assert solution.n_converged == solution.n_best == 6
    assert recovery(factors, solution.factors) > 1 - 1e-8


def test_unconstrained_fits_recover_signed_factors(recovery):
    rng = np.random.default_rng(0)
    factors = [rng.normal(size=(length, 3)) for length in (20, 15, 12)]
    solution = fit(reconstruct(factors), 3, name="none")
    assert recovery(factors, solution.factors) > 1 - 1e-8
    assert all((factor.sum(axis=0) > 0).all() for factor in solution.factors[1:])


def test_compression_of_every_mode_costs_no_accuracy(planted):
    array, _ = planted((30, 220, 190), 3, noise=0.3)
    assert set(Compression(Observations(array), 3).bases) >= {0, 1}
    plain = fit(
        array, 3, weights=np.linspace(1, 1 + 1e-12, array.size).reshape(array.shape), starts=2
    )
    assert fit(array, 3).sse == pytest.approx(plain.sse, rel=1e-8)


def test_compression_keeps_every_direction_that_a_component_might_prefer():
    rng = np.random.default_rng(0)
    array = reconstruct([np.linalg.qr(rng.normal(size=(length, 14)))[0] for length in (60, 20, 20)])
    assert len(Compression(Observations(array), 2).bases[0]) == 14


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_does_not_matter(planted, unit):
    array, _ = planted((20, 10, 8), 2, noise=0.05)
    np.testing.assert_allclose(
        fit(array * unit, 2).factors[0] / unit, fit(array, 2).factors[0], atol=1e-6
    )


def test_threads_do_not_change_the_answer(planted):
    array, _ = planted((30, 12, 10), 3, noise=0.2, missing=0.05)
    one, two = (fit(array, 4, starts=9, n_jobs=jobs) for jobs in (1, 2))
    assert (one.n_best, one.n_converged) == (two.n_best, two.n_converged)
    for first, second in zip(one.factors, two.factors, strict=True):
        np.testing.assert_allclose(first, second, atol=1e-9)


def test_a_component_that_dies_is_seeded_again(planted, recovery):
    array, factors = planted((12, 10, 9), 3)
    start = [factor * [1, 1, 0] for factor in factors]
    assert recovery(factors, fit(array, 3, starts=1, first_start=start).factors) > 0.9999


def test_starts_that_run_out_of_sweeps_are_counted(planted):
    array, _ = planted((30, 12, 10), 3, noise=0.05)
    solution = Engine(3, [Constraint()] * 3, {}, 1e-12, 2).fit(Observations(array), 5, 0)
    assert (solution.n_converged, solution.converged) == (0, False)


def test_direct_trilinear_decomposition_is_exact_without_noise(planted):
    array, _ = planted((6, 15, 12), 4)
    np.testing.assert_allclose(reconstruct(trilinear_start(array, 4)), array, atol=1e-8)


def test_processors_without_wide_vectors_give_the_same_answer(planted, tmp_path):
    array, _ = planted((35, 19, 11), 3, noise=0.05, missing=0.05)
    np.save(tmp_path / "array.npy", array)
    script = (
        "import sys, numpy, trilinea; from trilinea.solvers.lanes import WIDTH;"
        "print(WIDTH, trilinea.Parafac(3, n_starts=6).fit(numpy.load(sys.argv[1])).sse_)"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    del generic["TRILINEA_LANES"]
    width, sse = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "array.npy"], env=generic
    ).split()
    assert int(width) == 8
    assert float(sse) == pytest.approx(fit(array, 3).sse, rel=1e-6)
