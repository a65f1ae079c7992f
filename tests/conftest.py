import os
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import trilinea

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """Tests run side by side, and idle BLAS threads would spin on one another's cores."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real measurements, which is read in place and is no part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("TRILINEA_DATA", default))
    if not folder.is_dir():
        reason = f"no reference data at {folder}; set TRILINEA_DATA to its folder"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session")
def planted():
    """Make an exact non-negative array of a given shape and rank, and its factors."""

    def make(shape, rank, seed=0, noise=0.0, missing=0.0):
        rng = np.random.default_rng(seed)
        factors = [rng.random((length, rank)) ** 2 for length in shape]
        operands = [item for mode, f in enumerate(factors) for item in (f, [mode + 1, 0])]
        array = np.einsum(*operands, list(range(1, len(shape) + 1)))
        array = array + noise * array.std() * rng.standard_normal(shape)
        return np.where(rng.random(shape) < missing, np.nan, array), factors

    return make


@pytest.fixture(scope="session")
def recovery():
    """The lowest congruence between two sets of factors, by trying every pairing."""

    def lowest(first, second):
        cosines = [
            np.abs((a / np.linalg.norm(a, axis=0)).T @ (b / np.linalg.norm(b, axis=0)))
            for a, b in zip(first, second, strict=True)
        ]
        worst = np.min(cosines, axis=0)
        rows = range(len(worst))
        return max(
            worst[rows, order].min() for order in permutations(range(worst.shape[1]), len(worst))
        )

    return lowest


@pytest.fixture(scope="session")
def simulation():
    """A small raw study: three components, 16 waters in duplicate, an outlier and a pure water."""
    return trilinea.simulate.simulate_study(3, 16, outliers=1, pure_waters=1, noise=0.005)


@pytest.fixture(scope="session")
def corrected(simulation):
    return trilinea.correct(simulation.study)


@pytest.fixture(scope="session")
def model(corrected):
    return trilinea.Parafac(3, n_starts=8).fit(corrected)
