import pytest

import trilinea
from trilinea.sensors import design_sensor


@pytest.fixture(scope="session")
def waters():
    """Corrected EEMs by source."""
    study = trilinea.correct(trilinea.simulate.simulate_sources((120, 12, 12), seed=1).study)
    return {
        name: study.sel(sample=study["source"] == name) for name in ("river", "effluent", "algal")
    }


@pytest.fixture(scope="session")
def river(waters):
    """The samples that a sensor is designed on. Those after them stay unseen."""
    return waters["river"].isel(sample=slice(40))


@pytest.fixture(scope="session")
def design(river):
    return design_sensor(river, trilinea.Parafac(3, n_starts=4, n_jobs=1))
