import numpy as np
import pytest

from trilinea.eem import to_raman_units
from trilinea.simulate import simulate_study


def test_the_stated_error_of_a_raman_area_is_its_scatter_between_scans():
    study = simulate_study(1, 400, replicates=1).study[["eem"]].drop_vars("blank_id")
    emission = np.arange(365, 500, 2.0)
    peak = 100 * np.exp(-0.5 * ((emission - 397) / 4) ** 2)
    scans = peak + np.random.default_rng(0).normal(0, 1, (400, len(emission)))
    study = study.assign(raman=(("sample", "raman_emission"), scans))
    found = to_raman_units(study.assign_coords(raman_emission=emission))
    areas = found["raman_area"].values
    assert found["raman_error"].values.mean() == pytest.approx(areas.std() / areas.mean(), rel=0.1)
