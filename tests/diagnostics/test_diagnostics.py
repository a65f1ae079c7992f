import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trilinea.diagnostics.congruence import (
    aligned,
    paired_congruence,
    shape_sensitive_congruence,
    tucker_congruence,
)
from trilinea.diagnostics.core_consistency import core_consistency
from trilinea.diagnostics.influence import Limits, leverage, outlyingness, sizes_and_residuals
from trilinea.diagnostics.residuals import residual_structure, score_variances
from trilinea.solvers.algebra import reconstruct
from trilinea.solvers.cp import solve_scores
from trilinea.solvers.observations import Observations


def test_tucker_congruence_is_the_uncentred_cosine():
    assert tucker_congruence(
        np.array([[3.0], [4.0]]), np.array([[4.0], [3.0]])
    ).item() == pytest.approx(24 / 25)


def test_shape_sensitive_congruence_subtracts_shift_and_area():
    wavelengths = np.array([300.0, 310, 320, 330, 340])
    first, second = np.array([[0, 2, 1, 0, 0.0]]).T, np.array([[0, 1, 2, 1, 0.0]]).T
    # The peaks are 10 nm apart, and the areas at a maximum of 1 are 15 and 20 nm.
    expected = 4 / np.sqrt(5 * 6) - 10 / 40 - 5 / 40
    assert shape_sensitive_congruence(first, second, wavelengths).item() == pytest.approx(expected)


@given(st.permutations(range(4)), st.integers(0, 10**6))
def test_a_permuted_and_rescaled_copy_has_congruence_one(order, seed):
    rng = np.random.default_rng(seed)
    loadings = [rng.random((12, 4)), rng.random((9, 4))]
    copy = [matrix[:, order] * rng.choice([-3, 0.01, 7], 4) for matrix in loadings]
    np.testing.assert_allclose(paired_congruence(loadings, aligned(loadings, copy)), 1)


def slow_core_consistency(array, factors):
    norms = [np.linalg.norm(factor, axis=0) for factor in factors]
    size = np.prod(norms, axis=0) ** (1 / len(factors))
    design = np.ones((1, 1))
    for factor, norm in zip(factors, norms, strict=True):
        design = np.kron(design, factor / norm * size)
    seen = ~np.isnan(array.ravel())
    core = np.linalg.lstsq(design[seen], array.ravel()[seen])[0].reshape([len(size)] * len(factors))
    ideal = np.zeros(core.shape)
    np.fill_diagonal(ideal, 1)
    return 100 * (1 - np.sum((core - ideal) ** 2) / np.sum(core**2))


@pytest.mark.parametrize("shape", [(14, 9, 8), (6, 5, 6, 5)])
@pytest.mark.parametrize("gaps", ["none", "shared", "few", "scattered"])
def test_core_consistency_matches_the_obvious_formula(planted, shape, gaps):
    array, factors = planted(shape, 3, noise=0.5, missing=0.2 * (gaps == "scattered"))
    if gaps in ("shared", "few"):
        array[slice(None if gaps == "shared" else 2), 1:3, 2] = np.nan
    expected = slow_core_consistency(array, factors)
    assert expected < 99.5
    assert core_consistency(Observations(array), factors) == pytest.approx(expected)


def test_core_consistency_does_not_depend_on_how_the_loadings_are_scaled(planted):
    array, (a, b, c) = planted((10, 9, 8), 3, noise=0.5)
    scale = np.array([100, 1, 0.01])
    observed = Observations(array)
    assert core_consistency(observed, [a * scale, b / scale, c]) == pytest.approx(
        core_consistency(observed, [a, b, c])
    )


def test_leverage_is_the_diagonal_of_the_hat_matrix():
    matrix = np.random.default_rng(0).random((10, 3))
    np.testing.assert_allclose(
        leverage(matrix), np.diag(matrix @ np.linalg.inv(matrix.T @ matrix) @ matrix.T)
    )


def test_sizes_and_residuals_skip_missing_cells(planted):
    array, factors = planted((5, 6, 7), 2, noise=0.3, missing=0.3)
    sizes, residuals = sizes_and_residuals(array, factors)
    np.testing.assert_allclose(sizes**2, np.nanmean(array**2, (1, 2)))
    np.testing.assert_allclose(
        residuals**2, np.nanmean((array - reconstruct(factors)) ** 2, (1, 2))
    )


def test_limits_allow_for_noise_in_weak_samples_and_misfit_in_strong_ones():
    rng = np.random.default_rng(0)
    sizes = np.logspace(-2, 2, 200)
    residuals = np.hypot(0.01, 0.02 * sizes) * rng.lognormal(0, 0.1, 200)
    residuals[[3, 190]] *= 4
    assert np.flatnonzero(residuals > Limits.of(sizes, residuals, 3).residual(sizes)).tolist() == [
        3,
        190,
    ]


def test_a_cluster_of_outliers_cannot_hide_itself():
    points = np.random.default_rng(0).normal(size=(60, 4))
    points[:8] = points[:8] * 0.1 + [9, 9, 0, 0]
    assert set(np.argsort(outlyingness(points))[-8:]) == set(range(8))


def test_residual_structure_tells_a_missed_peak_from_noise(planted):
    array, factors = planted((6, 60, 20), 2, noise=0.02)
    array[4] += np.exp(-(((np.arange(60) - 30) / 8) ** 2))[:, None] * 0.2
    found = residual_structure(array, factors, np.ones(6), np.arange(6))
    assert found.serial_by_sample[4] > 0.9
    assert np.abs(np.delete(found.serial_by_sample, 4)).max() < 0.1
    np.testing.assert_allclose(found.rms**2, np.mean((array - reconstruct(factors)) ** 2, axis=0))


def test_score_variances_match_repeated_measurement_under_uneven_noise(planted):
    clean, (_, *spectra) = planted((1, 30, 20), 3)
    rng = np.random.default_rng(0)
    repeats = clean + rng.normal(size=(3000, 30, 20)) * (0.01 + 0.1 * clean)
    scores = solve_scores(Observations(repeats), spectra, False)
    estimated = score_variances(repeats, [scores, *spectra]).mean(axis=0)
    np.testing.assert_allclose(estimated, scores.var(axis=0), rtol=0.12)
