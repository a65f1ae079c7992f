import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from trilinea import TrilineaError
from trilinea.data.axes import as_study, interpolate, locate, within

EEM = xr.DataArray(
    np.arange(6).reshape(2, 3), {"excitation": [260, 250], "emission": [300, 310, 320]}
)


def test_one_eem_becomes_a_study_on_ascending_axes():
    study = as_study(EEM)
    assert study["eem"].values.tolist() == [[[3, 0], [4, 1], [5, 2]]]
    assert study["sample"].values.tolist() == ["1"]


def test_one_sample_of_a_study_is_a_study():
    study = as_study(EEM).assign(absorbance=(("sample", "wavelength"), [[0.1, 0.2]]))
    study = study.assign_coords(dilution=("sample", [2.0]))
    xr.testing.assert_identical(as_study(study.sel(sample="1")), study)


@pytest.mark.parametrize(
    "data",
    [EEM.values, EEM[0], EEM.drop_vars("emission"), EEM.assign_coords(excitation=[250, 250])],
)
def test_what_is_no_study(data):
    with pytest.raises(TrilineaError):
        as_study(data)


def test_locating_allows_for_rounding_only():
    axis = np.array([300.1, 305.0, 309.0])
    assert locate(np.array([295.0, 300, 305, 310]), axis).tolist() == [-1, 0, 1, -1]
    assert locate(np.array([300.0, 310]), axis, 1).tolist() == [0, 2]


@given(st.lists(st.floats(300, 310), min_size=1))
def test_interpolation_respects_uneven_steps(new):
    old, values = np.array([300.0, 302, 305, 310]), np.array([1.0, 5, 2, 4])
    np.testing.assert_allclose(interpolate(values, old, new), np.interp(new, old, values), 1e-5)


def test_interpolation_neither_extrapolates_nor_spreads_gaps():
    found = interpolate(np.array([1, np.nan, 3]), np.array([300.0, 310, 320]), [290, 300, 305, 320])
    np.testing.assert_array_equal(found, [np.nan, 1, np.nan, 3])


def test_limits_are_included():
    assert within(np.array([249.0, 249.9999, 300]), (250, 300)).tolist() == [False, True, True]
