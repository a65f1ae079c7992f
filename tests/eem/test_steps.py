import numpy as np
import pytest
from numpy.testing import assert_allclose

from trilinea.data.history import left_out, notes
from trilinea.eem import correct_dilution, crop, subtract_blank, to_raman_units, zero_negatives
from trilinea.errors import TrilineaError


def test_each_sample_loses_its_own_blank_and_negatives_stay(build):
    study = build(5.0, 3, blank=np.array([1, 7])[:, None, None], blank_id=["B2", "B1", ""])
    corrected = subtract_blank(study)
    assert_allclose(corrected["eem"][:, 0, 0], [-2, 4])
    assert left_out(corrected)[0]["reason"] == "it has no blank"
    assert_allclose(subtract_blank(study, "keep")["eem"][:, 0, 0], [-2, 4, 5])


def test_a_raw_blank_is_never_taken_from_calibrated_data(build, water):
    with pytest.raises(TrilineaError, match="must come before raman"):
        subtract_blank(to_raman_units(build(blank=water)))


def test_dilution_multiplies_and_an_empty_cell_is_undiluted(build):
    corrected = correct_dilution(build(2.0, dilution=[10, np.nan]))
    assert_allclose(corrected["eem"][:, 0, 0], [20, 2])
    assert "S2" in notes(corrected)[0]["text"]


@pytest.mark.parametrize("factors", [[1, 0], ["1", "ten"]])
def test_an_impossible_dilution_is_refused(build, factors):
    with pytest.raises(TrilineaError, match="dilution must"):
        correct_dilution(build(dilution=factors))


def test_crop_keeps_both_limits_in_samples_and_blanks(build):
    cropped = crop(build(blank=0.0, absorbance=0.1), (300, 310), (250, 255))
    assert cropped["emission"].values.tolist() == [300, 302, 304, 306, 308, 310]
    assert cropped["blank"].shape == (2, 6, 2)
    assert cropped.sizes["wavelength"] == 471


def test_crop_drops_wavelengths_without_fluorescence(build):
    study = build(em=[240, 300, 320, 340], ex=[250, 260, 270, 350])
    study["eem"].loc[{"excitation": 260}] = np.nan
    cropped = crop(study)
    assert cropped["emission"].values.tolist() == [300, 320, 340]
    assert cropped["excitation"].values.tolist() == [250, 270]


def test_a_crop_that_leaves_nothing_names_the_range(build):
    with pytest.raises(TrilineaError, match="emission 280 to 560 nm"):
        crop(build(), emission=(700, 800))


def test_zeroing_negatives_keeps_gaps(build):
    zeroed = zero_negatives(build(np.array([-1, np.nan, 2])[:, None, None]))
    assert_allclose(zeroed["eem"][:, 0, 0], [0, np.nan, 2])
