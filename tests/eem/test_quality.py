import numpy as np
import pytest
from numpy.testing import assert_allclose

from trilinea.eem import correct, quality


@pytest.fixture
def judge(widths):
    return lambda study, **settings: quality(correct(study, scatter=widths, **settings))


def flagged(table):
    return table["flags"][table["flags"] != ""].to_dict()


def test_a_good_study_has_no_flags(raw, judge):
    table = judge(raw)
    assert flagged(table) == {}
    assert table.notna().all(axis=None)
    assert list(table.attrs["definitions"]) == table.columns.tolist()
    # Noise of 0.5 counts at a Raman area of 1000; four blanks give a median deviation of 0.89.
    assert_allclose(table["detection_limit"], 3 * 0.89 * 0.5 / 1000, 0.05)


def test_signal_to_noise(build):
    noise = np.random.default_rng(0).normal(size=(2, 141, 33))
    table = quality(build(np.array([50, 1])[:, None, None] + noise))
    assert_allclose(table["signal_to_noise"], [50, np.sqrt(2)], 0.06)
    assert flagged(table) == {"S2": "weak signal"}


def test_the_inner_filter_factor_is_that_of_the_kept_cells(build, judge):
    study = build(absorbance=lambda nm: np.array([[0.1], [1.6]]) * (nm < 260))
    table = judge(study)
    assert_allclose(table["inner_filter_factor"], [10**0.05, 10**0.8])
    assert flagged(table) == {"S2": "too dark for the inner-filter correction"}
    assert_allclose(judge(study, excitation=(260, 400))["inner_filter_factor"], 1)
    assert set(judge(study, inner_filter=False)["flags"]) == {"inner filter not corrected"}


def test_saturation_counts_only_outside_scatter(raw, judge):
    raw = raw.assign_coords(saturated=("sample", [1, 3, 0, 0, 0, 0, 0, 0]))
    raw["eem"].loc["S1", 300, 300] = raw["eem"].loc["S2", 428:432, 320] = np.nan
    table = judge(raw, regions=[{"emission": [400, 410], "samples": "S1"}])
    assert flagged(table) == {"S2": "saturated"}
    assert table["saturated_cells"].sum() == 4


def test_drift_is_against_the_median(build):
    table = quality(build(count=4, raman_area=[100, 100, 110, 40]))
    assert_allclose(table["raman_drift_percent"], [0, 0, 10, -60])
    assert flagged(table) == {"S4": "unusual Raman area"}


def test_a_contaminated_blank_marks_its_samples(raw, judge):
    em, ex = raw["emission"], raw["excitation"]
    raw["blank"][1] += 30 * np.exp(-(((em - 340) / 30) ** 2) - ((ex - 275) / 20) ** 2)
    table = judge(raw)
    assert flagged(table) == dict.fromkeys(["S2", "S6"], "contaminated blank")
    assert table["detection_limit"].max() < 0.002


@pytest.mark.parametrize(("level", "flags"), [(0.01, ""), (0.2, "contaminated blank")])
def test_a_lone_blank_is_judged_in_raman_units(build, judge, level, flags):
    table = judge(build(900.0, 1, blank=500 * level, raman_area=500.0, dilution=2.0))
    assert table.loc["S1", ["blank_signal", "flags"]].tolist() == [pytest.approx(2 * level), flags]


def test_pure_water_is_below_the_detection_limit(raw, judge):
    raw = raw.isel(sample=[0])
    noise = np.random.default_rng(1).normal(0, 0.5, raw["eem"].shape)
    raw["eem"][:] = raw["blank"].values[0] + noise
    table = judge(raw, inner_filter=False)
    assert "below the detection limit" in table.loc["S1", "flags"]
    assert_allclose(table["detection_limit"], 3 * np.sqrt(2) * 0.5 / 1000, 0.06)


def test_the_odd_replicate_is_found(build, humic):
    amounts = [1, 1.02, 1.5, 2, 2.2, 7]
    study = build(
        lambda em, ex: np.multiply.outer(amounts, humic(em, ex)), replicate_group=list("aaabbc")
    )
    table = quality(study)
    expected = [2 / 1.02, 0, 48 / 1.02, 20 / 2.1, 20 / 2.1, np.nan]
    assert_allclose(table["replicate_difference_percent"], expected)
    assert flagged(table) == {"S3": "differs from its replicates"}


@pytest.mark.parametrize("values", [1.0, 0.0, np.nan])
def test_a_bare_tiny_eem_has_a_table(build, values):
    eem = build(values, 1, em=[400, 410], ex=[250, 260])["eem"].isel(sample=0, drop=True)
    assert quality(eem).columns.tolist() == ["signal_to_noise", "missing_percent", "flags"]


def test_a_sample_kept_without_calibration_is_flagged(build, judge):
    assert flagged(judge(build(raman_area=[5, np.nan]), incomplete="keep")) == {
        "S2": "not calibrated"
    }
