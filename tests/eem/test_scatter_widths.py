import numpy as np
import pytest

from trilinea.eem.bands import BANDS, distances
from trilinea.eem.scatter_widths import find_widths
from trilinea.simulate import simulate_study

AUTOMATIC = dict.fromkeys(BANDS, (None, None))


def scattered(slit, shift=0.0):
    """Noisy fluorescence with Gaussian lines that are 300 times the noise."""
    truth = simulate_study(3, 20, replicates=1, emission=np.arange(280, 641, 2))
    em, ex = truth.emission["emission"].values, truth.excitation["excitation"].values
    rng = np.random.default_rng(0)
    eems = np.einsum("if,jf,kf->ijk", truth.fmax, truth.emission, truth.excitation)
    for offset in distances(em, ex).values():
        eems += 1.5 * np.exp(-0.5 * ((offset - shift) / slit) ** 2)
    return eems + rng.normal(0, 0.005, eems.shape), em, ex


@pytest.mark.parametrize("slit", [2.5, 4.5])
def test_bands_end_where_the_scatter_sinks_into_the_noise(slit):
    widths = find_widths(*scattered(slit), AUTOMATIC)
    fades = slit * np.sqrt(2 * np.log(300 / 2.5))
    for band in ("raman1", "rayleigh2", "raman2"):
        assert fades - 1 <= widths[band][1] <= fades + 4
    assert fades - 1 <= widths["rayleigh2"][0] <= fades + 4


def test_a_miscalibrated_line_gets_a_lopsided_band():
    below, above = find_widths(*scattered(4, shift=4), AUTOMATIC)["rayleigh2"]
    assert above - below == pytest.approx(8, abs=2)


def test_given_widths_stand():
    widths = find_widths(*scattered(3), AUTOMATIC | {"raman1": (7, None), "raman2": (1, 2)})
    assert (widths["raman1"][0], widths["raman2"]) == (7, (1, 2))
    assert widths["raman1"][1] > 7
