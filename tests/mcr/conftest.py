import numpy as np
import pytest

from trilinea.diagnostics.congruence import tucker_congruence
from trilinea.simulate.mixtures import simulate_chromatograms, simulate_reaction


@pytest.fixture(scope="session")
def reaction():
    """A -> B -> C in three runs, at 0.5 % noise."""
    return simulate_reaction()


@pytest.fixture(scope="session")
def chromatograms():
    """Three runs of three overlapping peaks; the first run lacks the last."""
    return simulate_chromatograms([[1, 0.6, 0], [0.3, 1, 0.5], [0.7, 0.2, 1]], noise=0.003)


@pytest.fixture(scope="session")
def likeness():
    """The congruence of each true spectrum with the fitted one in the same row."""
    return lambda truth, found: np.diag(tucker_congruence(truth.T, found.T))


@pytest.fixture(scope="session")
def arrays(reference_data):
    return lambda name: np.load(reference_data / "arrays" / f"{name}.npz")
