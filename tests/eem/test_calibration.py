import numpy as np
import pytest
from numpy.testing import assert_allclose

from trilinea.data.history import left_out, notes, step_record
from trilinea.eem import raman_area, to_raman_units
from trilinea.errors import TrilineaError

FINE = np.arange(270.0, 450, 0.5)


@pytest.mark.parametrize(
    ("variant", "area"), [("dreem2", 100), ("dreem0", 100), ("eemr", 100 + 2 * (428 - 371))]
)
def test_area_of_a_triangle_on_a_pedestal(variant, area):
    uneven = np.array([360, 375, 387, 392, 397, 400, 407, 440])
    scan = 2 + np.maximum(10 - np.abs(uneven - 397), 0)
    assert raman_area(scan, uneven, variant=variant) == pytest.approx(area, rel=1e-9)


def test_a_scan_that_misses_the_peak_has_no_area():
    assert np.isnan(raman_area([1, 2, 1], [385, 397, 410]))
    with pytest.raises(TrilineaError, match="dreem2, dreem0, eemr"):
        raman_area(FINE, FINE, variant="other")


def test_a_blank_without_350_is_interpolated(build, water):
    study = build(10.0, ex=[348, 351], blank=lambda em, ex: water(em, ex) * [3, 6])
    calibrated = to_raman_units(study)
    assert_allclose(calibrated["raman_area"], 5, 1e-4)
    assert_allclose(calibrated["eem"], 2, 1e-4)
    assert calibrated["eem"].attrs["units"] == "RU"


def test_the_logs_area_wins_over_the_blank(build, water):
    study = build(8.0, blank=water, raman_area=[4, np.nan])
    assert_allclose(to_raman_units(study)["eem"][:, 0, 0], [2, 8], 1e-4)


@pytest.mark.parametrize(("excitation", "unit"), [(350, "RU"), (275, "RU275")])
def test_a_scans_excitation_is_found_and_names_the_unit(build, water, excitation, unit):
    scans = np.outer([2, 4], water(FINE, excitation))
    study = build(8.0).assign(raman=(("sample", "raman_emission"), scans), raman_emission=FINE)
    calibrated = to_raman_units(study)
    assert_allclose(calibrated["eem"][:, 0, 0], [4, 2], 5e-3)
    assert calibrated["eem"].attrs["units"] == unit
    assert "variant dreem2" in step_record(calibrated, "raman")["summary"]


def test_scans_at_two_excitations_are_refused(build):
    with pytest.raises(TrilineaError, match="different units"):
        to_raman_units(build(raman_area=1.0, raman_excitation=[275.0, 350]))


def test_a_sample_without_a_peak_is_left_out(build):
    calibrated = to_raman_units(build(raman_area=[2, np.nan]))
    assert [item["sample"] for item in left_out(calibrated)] == ["S2"]


def test_without_water_the_unit_stays(build):
    assert to_raman_units(build())["eem"].attrs["units"] == "a.u."


def test_a_blank_far_from_350_draws_a_warning(build, water):
    assert not notes(to_raman_units(build(ex=[345, 355], blank=water)))
    assert "10 nm from 350" in notes(to_raman_units(build(ex=[340, 360], blank=water)))[0]["text"]


def test_data_labelled_as_raman_units_are_not_divided_again(build, water):
    study = build(blank=water, raman_area=5.0)
    study["eem"].attrs["units"] = "RU"
    assert to_raman_units(study).identical(study)
