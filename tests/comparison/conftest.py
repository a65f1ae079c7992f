import numpy as np
import pytest

from trilinea.exchange import ImportedModel


@pytest.fixture(scope="session")
def bells():
    """A model of Gaussian components. Each is an (excitation, emission) peak, or a list to add."""

    def make(*components, emission=(280, 600, 4), excitation=(240, 450, 5)):
        em, ex = (np.arange(low, high + 0.01, step) for low, high, step in (emission, excitation))

        def spectra(axis, mode, width):
            centres = [np.reshape(peaks, (-1, 2))[:, mode] for peaks in components]
            return np.column_stack(
                [np.exp(-0.5 * ((axis[:, None] - own) / width) ** 2).sum(axis=1) for own in centres]
            )

        factors = [np.empty((0, len(components))), spectra(em, 1, 25), spectra(ex, 0, 15)]
        return ImportedModel.of_eems(factors, [np.array([], str), em, ex], {})

    return make
