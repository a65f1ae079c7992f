import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import PchipInterpolator

from trilinea.eem import interpolate_gaps, remove_scatter
from trilinea.eem.gaps import filled_along_emission


@given(st.integers(0, 2**32), st.floats(0, 1), st.integers(1, 12))
def test_gaps_are_filled_as_scipy_fills_them(seed, share, rows):
    rng = np.random.default_rng(seed)
    axis = np.cumsum(rng.uniform(1, 5, rows))
    eems = rng.normal(size=(3, rows, 4)).round(1)
    eems[:2, rng.random((rows, 4)) < share] = np.nan
    eems[2, rng.random((rows, 4)) < share] = np.nan
    expected = eems.copy()
    for scan in (scan for eem in expected for scan in eem.T):
        known = np.isfinite(scan)
        if known.sum() > 1:
            curve = PchipInterpolator(axis[known], scan[known], extrapolate=False)
            scan[~known] = curve(axis[~known])
    assert_allclose(filled_along_emission(eems, axis), expected, atol=1e-12)


def test_a_plane_is_restored_across_whole_wavelengths(build):
    whole = build(lambda em, ex: 2 * em - ex, count=70, em=[300, 302, 305, 310, 320])
    holed = whole.copy(deep=True)
    holed["eem"][0, 2] = holed["eem"][1:, :, 4:6] = np.nan
    assert_allclose(interpolate_gaps(holed)["eem"], whole["eem"])


def test_the_narrower_direction_counts_for_more(build):
    eem = np.array([[0, 10, 0], [20, np.nan, 20], [0, 10, 0]])
    filled = interpolate_gaps(build(eem, em=[400, 401, 402], ex=[250, 252, 254]))
    assert_allclose(filled["eem"][:, 1, 1], (10 / 2**2 + 20 / 4**2) / (1 / 2**2 + 1 / 4**2))


def test_scatter_gaps_close_and_measured_cells_stay(build, humic, widths):
    study = build(humic, em=np.arange(370, 560, 2), ex=np.arange(240, 341, 5))
    cut = remove_scatter(study, **widths)
    filled, known = interpolate_gaps(cut)["eem"].values, cut["eem"].notnull().values
    assert_array_equal(filled[known], cut["eem"].values[known])
    assert_allclose(filled[:, 20:-25], study["eem"][:, 20:-25], atol=0.005)


def test_a_corner_is_not_extrapolated(build):
    eem = np.array([[np.nan, 1, 1], [1, 1, 1], [1, 1, 1]])
    assert_array_equal(interpolate_gaps(build(eem, em=[4, 5, 6], ex=[1, 2, 3]))["eem"][0], eem)
