import numpy as np
import pytest
from numpy.testing import assert_allclose

from trilinea.data.history import step_record
from trilinea.eem import remove_scatter
from trilinea.errors import TrilineaError

EMISSION = np.arange(250.0, 701)


def test_each_band_has_its_own_place_and_widths(build):
    study = build(-1.0, em=EMISSION, ex=[280, 300])
    cut = remove_scatter(
        study,
        rayleigh1={"below": 4, "above": 2},
        raman1={"below": 1, "above": 2},
        rayleigh2={"below": 0, "above": 1},
        raman2={"below": 2, "above": 0},
    )
    scan = cut["eem"].sel(sample="S1", excitation=300).values
    # Water scatters 300 nm to 333.9 nm.
    expected = [*range(296, 303), 333, 334, 335, 600, 601, 666, 667]
    assert EMISSION[np.isnan(scan)].tolist() == expected
    assert EMISSION[scan == 0].tolist() == list(range(250, 296))
    assert (scan[np.isfinite(scan) & (EMISSION > 300)] == -1).all()


def test_bands_are_interpolated_or_kept_one_by_one(build, humic, water, widths):
    study = build(lambda em, ex: humic(em, ex) + water(em, ex))
    bands = widths | {"raman1": {"below": 13, "above": 13, "fill": "interpolate"}}
    cut = remove_scatter(study, **bands | {"rayleigh2": {"fill": "keep"}})
    scan = cut["eem"].sel(sample="S1", excitation=350, emission=slice(370, 430))
    assert_allclose(scan, humic(scan["emission"], 350), 0.01)
    assert cut["eem"].sel(excitation=350, emission=350).isnull().all()
    assert cut["eem"].sel(excitation=250, emission=500).notnull().all()
    assert step_record(cut, "scatter")["bands"]["rayleigh2"] == {"fill": "keep"}


def test_a_band_at_the_end_of_a_scan_is_not_extrapolated(build, widths):
    bands = {name: band | {"fill": "interpolate"} for name, band in widths.items()}
    eems = remove_scatter(build(), **bands)["eem"]
    assert eems.sel(excitation=280, emission=560).isnull().all()
    assert (eems.sel(excitation=250, emission=500) == 1).all()


def test_a_misspelt_band_is_refused(build):
    with pytest.raises(TrilineaError, match="did you mean raman1"):
        remove_scatter(build(), ramn1={"below": 5})
