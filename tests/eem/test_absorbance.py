import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from trilinea.eem import (
    correct,
    correct_inner_filter,
    subtract_absorbance_baseline,
    subtract_absorbance_blank,
)
from trilinea.errors import TrilineaError


def test_the_baseline_is_each_spectrums_own_mean(build):
    study = build(absorbance=lambda nm: np.array([[1], [2]]) * (800 - nm) / 1000)
    lowered = subtract_absorbance_baseline(study, (680, 900))
    assert_allclose(lowered["absorbance"].sel(wavelength=300), [0.39, 0.78])


def test_a_baseline_that_was_not_measured_is_refused(build):
    with pytest.raises(TrilineaError, match="absorbance_baseline = false"):
        subtract_absorbance_baseline(build(absorbance=0.1), (750, 800))


def test_a_blank_spectrum_is_interpolated(build):
    blank = xr.DataArray([0.0, 0.06], {"wavelength": [800, 200]})
    lowered = subtract_absorbance_blank(build(absorbance=0.1), blank)
    assert_allclose(lowered["absorbance"].sel(wavelength=300), 0.05)


def test_a_named_blank_reaches_the_inner_filter(build):
    study = build(absorbance=np.array([[0.3], [0.1]]))
    corrected = correct(study, absorbance_blank="S2", scatter=False)
    assert_allclose(corrected["eem"][:, -1, 0], [10**0.2, 1])
    with pytest.raises(TrilineaError, match="did you mean 'S2'"):
        correct(study, absorbance_blank="s2")


def test_absorbance_cannot_change_once_it_has_been_used(build):
    with pytest.raises(TrilineaError, match="must come before inner_filter"):
        subtract_absorbance_baseline(correct_inner_filter(build(absorbance=0.1)), (680, 700))
