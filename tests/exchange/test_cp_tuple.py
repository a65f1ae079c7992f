import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from trilinea import TrilineaError
from trilinea.exchange import from_tensorly, to_tensorly


@given(st.integers(0, 99), st.integers(1, 3), st.booleans())
def test_the_tensor_survives_both_ways(seed, rank, weighted):
    rng = np.random.default_rng(seed)
    weights, factors = rng.normal(size=rank), [rng.normal(size=(n, rank)) for n in (2, 3, 4, 5)]
    model = from_tensorly((weights if weighted else None, factors))
    new_weights, new_factors = to_tensorly(model)
    np.testing.assert_allclose([np.linalg.norm(f, axis=0) for f in new_factors], 1)
    np.testing.assert_allclose(
        np.einsum("r,ir,jr,kr,lr->ijkl", new_weights, *new_factors),
        np.einsum("r,ir,jr,kr,lr->ijkl", weights**weighted, *factors),
    )


def test_labels_come_from_the_data(study, model):
    back = from_tensorly(to_tensorly(model), like=study)
    xr.testing.assert_allclose(back.loadings_["emission"], model.loadings_["emission"])
    xr.testing.assert_allclose(back.fmax_, model.fmax_.reset_coords(drop=True))


@pytest.mark.parametrize("cp", [3, (None, []), (None, [np.ones((2, 2)), np.ones((3, 1))])])
def test_what_is_no_model(cp):
    with pytest.raises(TrilineaError):
        from_tensorly(cp)
