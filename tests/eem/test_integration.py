import numpy as np
import pytest
from numpy.testing import assert_allclose

from trilinea.data.history import notes, step_record
from trilinea.eem import correct, correct_integration_time
from trilinea.errors import TrilineaError


@pytest.fixture
def measure(build, water):
    """Samples of 3 RU on an instrument whose counts grow with time."""

    def measure(sample_times, blank_times, **columns):
        return build(
            lambda em, ex: np.multiply.outer(sample_times, 3 + water(em, ex)),
            blank=lambda em, ex: np.multiply.outer(blank_times, water(em, ex)),
            integration_time=sample_times,
            **columns,
        )

    return measure


def warned(study):
    return any("Integration times differ" in item["text"] for item in notes(study))


def test_a_blank_of_another_time_is_scaled(measure):
    corrected = correct(measure([1.0, 4], [2.0], blank_integration_time=2.0), scatter=False)
    assert_allclose(corrected["eem"], 3, 1e-4)
    assert warned(corrected)


def test_one_time_for_a_sample_and_its_blank_changes_nothing_in_raman_units(measure):
    study = measure([1.0, 4], [1.0, 4])
    corrected = correct(study, scatter=False)
    assert_allclose(corrected["eem"], correct(study, scatter=False, integration_time=False)["eem"])
    assert_allclose(corrected["raman_area"], 1, 1e-4)
    assert not warned(corrected)


def test_raman_scans_and_areas_have_their_own_time(build, water):
    axis = np.arange(360.0, 440)
    study = build(6.0, integration_time=2.0, raman_integration_time=10.0, raman_area=[np.nan, 10])
    scans = np.outer([10, np.nan], water(axis, 350))
    study = study.assign(raman=(("sample", "raman_emission"), scans), raman_emission=axis)
    assert_allclose(correct(study, scatter=False)["eem"], 3, 1e-4)


def test_equal_times_and_rates_are_left_alone(build):
    assert not step_record(
        correct_integration_time(build(integration_time=2.0)), "integration_time"
    )
    study = build(integration_time=[1.0, 2])
    assert_allclose(correct_integration_time(study)["eem"][:, 0, 0], [1, 0.5])
    study["eem"].attrs["units"] = "CPS / MicroAmps"
    assert_allclose(correct_integration_time(study)["eem"], 1)


def test_unclear_times_are_refused(build, measure):
    with pytest.raises(TrilineaError, match="blank_integration_time"):
        correct_integration_time(measure([1.0, 4], [2.0]))
    with pytest.raises(TrilineaError, match="raman_integration_time"):
        correct_integration_time(build(integration_time=[1.0, 4], raman_area=9.0))
    with pytest.raises(TrilineaError, match="none is given for S3"):
        correct_integration_time(build(count=3, integration_time=[1, 2, np.nan]))


@pytest.mark.parametrize("growth", [1, 4], ids=["counts per second", "counts"])
def test_the_raman_peak_tells_rates_from_counts(simulation, corrected, growth):
    study = simulation.study.copy(deep=True)
    study["blank"].values *= growth
    ones = np.ones(study.sizes["sample"])
    study = study.assign_coords(
        integration_time=("sample", ones), blank_integration_time=("sample", 4 * ones)
    )
    found = correct(study)
    np.testing.assert_allclose(found["eem"], corrected["eem"], atol=1e-9)
    assert step_record(found, "correct")["integration_time"] == (growth == 4)
