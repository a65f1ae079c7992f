import numpy as np
import pytest
import xarray as xr

from trilinea import Parafac
from trilinea.data.history import record


def _peaks(axis, centres):
    return np.exp(-(((axis[:, None] - np.array(centres)) / 30) ** 2))


@pytest.fixture(scope="session")
def study():
    """Six corrected samples of two components."""
    emission, excitation = np.arange(350.4, 520, 8.3), np.arange(240.0, 341, 10)
    rng = np.random.default_rng(0)
    factors = (
        rng.uniform(0.5, 2, (6, 2)),
        _peaks(emission, [380, 460]),
        _peaks(excitation, [270, 320]),
    )
    cube = np.einsum("ir,jr,kr->ijk", *factors) + rng.normal(0, 1e-4, (6, 21, 11))
    cube[0, 3, 4] = np.nan
    data = xr.Dataset(
        {
            "eem": (("sample", "emission", "excitation"), cube, {"units": "RU"}),
            "absorbance": (("sample", "wavelength"), rng.uniform(0, 0.1, (6, 4))),
        },
        {
            "sample": ["001", "NA", "=A1", "<b>", "长江", "1.5m depth"],
            "emission": emission,
            "excitation": excitation,
            "wavelength": [230.0, 300, 400, 600],
            "site / depth": ("sample", ["a", "", "b", "b", "c", "c"]),
            "sample_size": ("sample", np.arange(6.0)),
            "dilution": ("sample", np.full(6, 2.0)),
        },
    )
    for step in ("load", "inner_filter", "raman", "dilution", "scatter"):
        data = record(data, step, "Done.")
    return data


@pytest.fixture(scope="session")
def model(study):
    return Parafac(2, n_starts=2, n_jobs=1).fit(study)
