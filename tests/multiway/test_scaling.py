import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from trilinea.errors import TrilineaError
from trilinea.multiway import CenterScale

modes = st.lists(st.integers(0, 2), unique=True)


def array(seed=0):
    rng = np.random.default_rng(seed)
    return 5 + rng.standard_normal((7, 6, 5)) * np.logspace(-2, 2, 5)


@given(modes, modes, st.integers(0, 99), st.sampled_from([1e-12, 1, 1e12]))
def test_any_choice_is_centred_at_the_end_and_can_be_undone(center, scale, seed, unit):
    x = array(seed) * unit
    scaler = CenterScale(center, scale)
    z = scaler.fit_transform(x)
    for mode in center:
        assert np.abs(z.mean(axis=mode)).max() < 1e-9 * np.abs(z).max()
    np.testing.assert_allclose(scaler.inverse_transform(z), x, atol=1e-9 * unit)
    new = array(seed + 1)[:3] * unit
    back = scaler.inverse_transform(scaler.transform(new), original=new)
    np.testing.assert_allclose(back, new, atol=1e-9 * unit)


def test_new_samples_get_the_means_and_scales_of_the_fit():
    x, new = array(), array(1)
    x[0, 1, 2] = np.nan
    mean = np.nanmean(x, axis=0)
    scales = np.sqrt(np.nanmean((x - mean) ** 2, axis=(0, 1)))
    np.testing.assert_allclose(CenterScale(0, 2).fit(x).transform(new), (new - mean) / scales)
    autoscaled = CenterScale(0, "cells").fit(x).transform(new)
    np.testing.assert_allclose(autoscaled, (new - mean) / np.nanstd(x, axis=0))


def test_several_scaled_modes_all_end_at_unit_size():
    z = CenterScale(0, [1, 2]).fit_transform(array())
    for others in [(0, 1), (0, 2)]:
        np.testing.assert_allclose(np.mean(z**2, axis=others), 1, 1e-7)


def test_a_constant_slab_stays_zero():
    x = array()
    x[:, :, 1] = 0.1
    assert np.abs(CenterScale(0, 2).fit_transform(x)[:, :, 1]).max() < 1e-15


def test_labels_are_kept_and_matched():
    x = xr.DataArray(array(), {"variable": list("abcde")}, ("sample", "time", "variable"))
    scaler = CenterScale("sample", "variable").fit(x)
    shuffled = x.isel(variable=[4, 2, 0, 1, 3]).transpose("variable", "sample", "time")
    xr.testing.assert_allclose(scaler.transform(shuffled), scaler.transform(x))
    with pytest.raises(TrilineaError, match="lack the model's variable e"):
        scaler.transform(x.isel(variable=slice(4)))


def test_other_samples_own_means_are_not_guessed():
    scaler = CenterScale(1).fit(array())
    with pytest.raises(TrilineaError, match="original"):
        scaler.inverse_transform(array(1)[:2])
