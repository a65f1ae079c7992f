import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from trilinea import TrilineaError
from trilinea.solvers.algebra import khatri_rao
from trilinea.solvers.projection import project


@given(
    st.sampled_from([(9, 8), (5, 37), (21, 16), (4, 3, 5), (3, 3)]),
    st.integers(1, 8),
    st.booleans(),
    st.sampled_from([0, 0.1]),
    st.integers(0, 1000),
)
def test_it_agrees_with_a_loop_of_least_squares(shape, rank, nonnegative, missing, seed):
    rng = np.random.default_rng(seed)
    rank = min(rank, min(shape) - 1)
    spectra = [rng.random((length, rank)) for length in shape]
    mask = rng.random(shape) < 0.9
    values = rng.normal(0.3, 1, (19, *shape))
    values[rng.random(values.shape) < missing] = np.nan
    values[:, ~mask] = np.inf  # whatever is outside the mask does not count
    found, design = project(values, spectra, mask, nonnegative), khatri_rao(spectra)
    for i, sample in enumerate(values):
        cells = (mask & ~np.isnan(sample)).ravel()
        a, b = design[cells], sample.ravel()[cells]
        scores = nnls(a, b)[0] if nonnegative else np.linalg.lstsq(a, b)[0]
        np.testing.assert_allclose(found.scores[i], scores, atol=1e-7)
        assert found.sizes[i] == pytest.approx(np.sqrt(np.mean(b**2)))
        assert found.residuals[i] == pytest.approx(np.sqrt(np.mean((b - a @ scores) ** 2)))
        shares = (a**2).sum(axis=0) / (design[mask.ravel()] ** 2).sum(axis=0)
        assert found.observed[i] == pytest.approx(shares.min())


def test_many_samples_in_any_layout_get_their_planted_scores(planted):
    array, (scores, *spectra) = planted((2500, 6, 7), 3)
    for values in (array, np.asfortranarray(array), np.repeat(array, 2, axis=0)[::2]):
        found = project(values, spectra, np.ones((6, 7), bool), True)
        np.testing.assert_allclose(found.scores, scores, atol=1e-9)


def test_an_infinite_cell_is_refused(planted):
    array, (_, *spectra) = planted((3, 6, 7), 2)
    array[1, 2, 3] = np.inf
    with pytest.raises(TrilineaError, match="infinite"):
        project(array, spectra, np.ones((6, 7), bool), True)
