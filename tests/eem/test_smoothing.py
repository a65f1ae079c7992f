import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter

from trilinea.eem import correct, regrid, remove_spikes, smooth
from trilinea.errors import TrilineaError


def test_smoothing_is_savitzky_golay_on_even_steps(build):
    noise = np.random.default_rng(0).normal(size=(2, 40, 2))
    study = build(noise, em=np.arange(400, 480, 2), ex=[250, 260])
    assert_allclose(smooth(study, 12)["eem"], savgol_filter(noise, 7, 2, axis=1), atol=1e-12)


def test_smoothing_keeps_a_parabola_on_uneven_steps_and_its_gaps(build):
    emission = 400 + np.cumsum(np.tile([2, 3, 5], 10))
    study = build(lambda em, ex: (em - 380) ** 2, em=emission, ex=[250, 260])
    study["eem"][1, :3] = study["eem"][1, 15] = np.nan
    result = smooth(study, 25)["eem"]
    assert_allclose(result[0], study["eem"][0])
    assert_allclose(result[1], study["eem"][1], 1e-3)


def test_a_window_of_too_few_points_is_refused(build):
    with pytest.raises(TrilineaError, match="at least 9 nm"):
        smooth(build(), 5)


def test_regridding_moves_samples_and_blanks(build):
    study = build(np.multiply, em=[300.4, 303.7, 307, 310.3], ex=[250, 260], blank=np.add)
    moved = regrid(study, 5, [240, 250, 254])
    assert_allclose(moved["eem"][0], np.outer([305, 310], [np.nan, 250, 254]))
    assert_allclose(moved["blank"][0], np.add.outer([305, 310], [np.nan, 250, 254]))
    assert moved["eem"].attrs == study["eem"].attrs
    assert moved["blank_id"].equals(study["blank_id"])


@pytest.mark.parametrize("wanted", [0, -2, 500, [400, 300], [700, 800]])
def test_an_unusable_grid_is_refused(build, wanted):
    with pytest.raises(TrilineaError, match="cannot regrid emission"):
        regrid(build(), wanted)


def test_spikes_go_and_nothing_else(raw, widths):
    study = correct(raw, scatter=widths)
    assert remove_spikes(study)["eem"].equals(study["eem"])
    planted = np.zeros(study["eem"].shape)
    planted[0, 75, 10] = planted[3, 90:92, 16] = 0.3
    planted[5, 120, 32] = -0.3
    cleaned = remove_spikes(study.assign(eem=study["eem"] + planted))
    assert_array_equal(cleaned["eem"].isnull() & study["eem"].notnull(), planted != 0)


def test_a_narrow_band_is_no_spike(build, humic):
    study = build(lambda em, ex: humic(em, ex) + (em == 500) * np.exp(-(((ex - 300) / 15) ** 2)))
    assert remove_spikes(study)["eem"].notnull().all()
