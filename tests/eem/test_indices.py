import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from trilinea.eem import correct, indices, normalize, remove_scatter
from trilinea.errors import TrilineaError

LN10 = np.log(10)


def plane(em, ex):
    return em + 2 * ex


def area(ex, low, high):
    return plane((low + high) / 2, ex) * (high - low)


def exponential(nm):
    return 0.2 * np.exp(np.where(nm < 320, -0.02, -0.01) * (nm - 320))


HIGH, LOW = area(254, 435, 480), area(254, 300, 345)
UNEVEN = 290 + np.cumsum(np.tile([2, 3, 5], 27))


@pytest.mark.parametrize(
    ("variants", "expected"),
    [
        (
            {},
            {
                "peak_B": plane(305, 275),
                "peak_T": plane(340, 275),
                "peak_A": plane(460, 260),
                "peak_M": plane(410, 310),
                "peak_C": plane(460, 360),
                "peak_D": plane(509, 390),
                "peak_N": plane(370, 280),
                "FI": plane(470, 370) / plane(520, 370),
                "HIX": HIGH / (HIGH + LOW),
                "BIX": plane(380, 310) / plane(430, 310),
                "freshness": plane(380, 310) / plane(435, 310),
                "ARIX": plane(520, 320) / plane(390, 320),
                "region_I": plane((292 + 330) / 2, 245),
                "region_II": plane(355, 245),
                "region_III": plane((380 + 560) / 2, 245),
            },
        ),
        (
            {"peaks": "eemr", "fi": "uncorrected", "hix": "zsolnay"},
            {
                "peak_B": plane(310, 275),
                "peak_M": plane(420, 312),
                "peak_C": plane(480, 350),
                "FI": plane(450, 370) / plane(500, 370),
                "HIX": HIGH / LOW,
            },
        ),
    ],
)
def test_fluorescence_indices_of_a_plane_on_uneven_steps(build, variants, expected):
    table = indices(build(plane, em=UNEVEN), **variants)
    assert table.loc["S1", list(expected)].to_dict() == pytest.approx(expected)
    assert all(f"variant {name}" in str(table.attrs["definitions"]) for name in variants.values())


def test_a_range_gives_the_maximum_inside_it(build, humic):
    table = indices(build(humic))
    assert_allclose(table[["peak_C", "peak_A"]], [[1, np.exp(-0.5)]] * 2)


def test_regions_as_means_and_as_shares(build):
    study = build(plane, em=np.arange(300, 501, 4), ex=np.arange(230, 291, 10))
    names = [f"region_{name}" for name in ("I", "II", "III", "IV", "V")]
    means = plane(np.array([315, 355, 440, 340, 440]), np.array([240, 240, 240, 270, 270]))
    assert_allclose(indices(study).loc["S1", names], means)
    assert_allclose(indices(study, regional="percent").loc["S1", names], 100 * means / means.sum())


def test_scatter_gaps_are_interpolated(build, humic, water, widths):
    dirty = build(lambda em, ex: humic(em, ex) + water(em, ex))
    names = ["peak_A", "peak_M", "peak_C", "FI", "HIX", "BIX", "ARIX"]
    expected = indices(build(humic))[names]
    assert_allclose(indices(remove_scatter(dirty, **widths))[names], expected, 0.005)
    assert_allclose(indices(correct(dirty, scatter=widths, emission_step=3))[names], expected, 0.01)


def test_a_spike_is_bridged_but_a_saturated_peak_is_not(build, humic):
    study = build(humic)
    study["eem"].loc["S1", 430, 320] = study["eem"].loc["S2", 420:440, 320] = np.nan
    table = indices(study)
    assert_allclose(table["peak_C"], [1, np.nan], 1e-3)
    assert table.attrs["missing"]["peak_C"].startswith("in 1 of 2 samples")


def test_nothing_is_taken_from_the_nearest_wavelength(build):
    table = indices(build(plane, em=np.arange(302, 520, 2), ex=[255, 310, 370]))
    reasons = table.attrs["missing"]
    assert "excitation 254 nm; the data have 255–370 nm" in reasons["HIX"]
    assert "emission 520 nm" in reasons["FI"]
    assert "jump from 255 to 310" in reasons["peak_T"]
    assert reasons["a254"] == "there is no absorbance"
    assert table["BIX"].notna().all()
    assert list(reasons) == table.columns[table.isna().any()].tolist()
    assert list(table.attrs["definitions"]) == table.columns.tolist()


def test_smoothing_steadies_the_ratios_and_spares_the_peaks(build):
    study = build(lambda em, ex: 10 + np.cos(np.pi * em / 2))
    rough, steady = indices(study), indices(study, smooth=21)
    assert rough.loc["S1", "FI"] == pytest.approx(9 / 11)
    assert steady.loc["S1", "FI"] == pytest.approx(1, abs=0.04)
    assert steady["peak_C"].equals(rough["peak_C"])


def test_absorbance_indices(build):
    study = build(absorbance=exponential, doc=[4, np.nan])
    table = indices(study, absorption_at=[320])
    expected = {
        "a320": LN10 * 20,
        "SUVA254": 20 * np.exp(0.02 * 66) / 4,
        "S275_295": 0.02,
        "S350_400": 0.01,
        "SR": 2,
        "E2_E3": np.exp(0.02 * 70 + 0.01 * 45),
        "E4_E6": np.exp(2),
    }
    assert table.loc["S1", list(expected)].to_dict() == pytest.approx(expected)
    assert "DOC" in table.attrs["missing"]["SUVA254"]
    assert_allclose(indices(study, slope_unit="um")["S275_295"], 20)


@pytest.mark.parametrize(
    ("settings", "per_cm"),
    [
        ({}, [0.4, 0.04]),
        ({"path_length": 5}, [0.08, 0.04]),
        ({"path_length": 5, "inner_filter": False}, [0.08, 0.04]),
        ({"absorbance_undiluted": True}, [0.1, 0.01]),
        ({"dilution": False}, [0.1, 0.01]),
    ],
)
def test_absorbance_is_that_of_the_original_water(build, settings, per_cm):
    study = build(absorbance=0.1, dilution=4.0, path_length=[np.nan, 10], doc=2.0)
    table = indices(correct(study, scatter=False, excitation=(300, 350), **settings))
    assert_allclose(table["a254"], LN10 * 100 * np.array(per_cm))
    assert_allclose(table["SUVA254"], 100 * np.array(per_cm) / 2)


def test_absorbance_that_is_spent_gives_no_slope_or_ratio(build):
    table = indices(build(absorbance=lambda nm: (380 - nm) / 1000))
    assert table[["S350_400", "SR", "E4_E6"]].isna().all(axis=None)
    lowered = correct(build(absorbance=exponential), scatter=False, preset="dreem2")
    assert "baseline" in indices(lowered).attrs["missing"]["E4_E6"]


def test_an_unknown_variant_is_refused(build):
    with pytest.raises(TrilineaError, match="'ohno' or 'zsolnay'"):
        indices(build(), hix="other")


@given(gain=st.floats(1e-6, 1e6))
def test_peaks_scale_and_ratios_do_not(build, humic, gain):
    study = build(lambda em, ex: np.multiply.outer([1, gain], humic(em, ex)))
    table = indices(normalize(study)).dropna(axis=1)
    scales = [gain if name.startswith(("peak", "region")) else 1 for name in table]
    assert_allclose(table.loc["S2"], table.loc["S1"] * scales)
