import numpy as np
import pytest

from trilinea.eem.spectra_checks import check_component, peaks

EM, EX = np.arange(280, 601, 2.0), np.arange(240, 501, 5.0)


def bump(axis, centre, width, height=1.0):
    return height * np.exp(-0.5 * ((axis - centre) / width) ** 2)


def failures(emission, excitation):
    return {c.name: c for c in check_component(EM, emission, EX, excitation) if c.failed}


def test_a_plain_fluorophore_passes():
    assert failures(bump(EM, 440, 35), bump(EX, 250, 25) + bump(EX, 330, 25, 0.6)) == {}


def test_overlap_is_measured_at_a_quarter_of_the_maxima():
    (check,) = failures(bump(EM, 400, 40), bump(EX, 360, 40)).values()
    reach = 40 * np.sqrt(2 * np.log(4))
    assert check.name == "overlap"
    assert check.value == pytest.approx(2 * reach - 40, abs=7)


def test_a_second_emission_peak_is_placed():
    (check,) = failures(bump(EM, 340, 15) + bump(EM, 460, 20, 0.4), bump(EX, 275, 15)).values()
    assert (check.name, check.span[0]) == ("second_peak", 460)
    assert check.value == pytest.approx(0.4, abs=0.01)


def test_no_absorption_between_excitation_bands():
    (check,) = failures(bump(EM, 480, 30), bump(EX, 260, 12) + bump(EX, 380, 12)).values()
    assert (check.name, check.span[0]) == ("valley", 320)


def test_an_abrupt_step():
    (check,) = failures(bump(EM, 440, 35) * (EM < 450), bump(EX, 300, 25)).values()
    assert check.name == "step"
    assert check.span[0] <= 450 <= check.span[1]


def test_a_narrow_peak_is_scatter_only_on_a_scatter_line():
    assert "Raman" in failures(bump(EM, 397, 6), bump(EX, 350, 6))["scatter"].text
    assert "scatter" not in failures(bump(EM, 480, 6), bump(EX, 330, 6))


def test_peaks_include_the_ends_and_come_by_prominence():
    tops, prominences = peaks(np.array([4.0, 1, 10, 8, 9, 0]))
    assert tops.tolist() == [2, 0, 4]
    np.testing.assert_allclose(prominences, [1, 0.3, 0.1])
