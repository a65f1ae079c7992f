"""Invented spectra with the shapes, and the overlap, of those in natural waters."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Fluorophore(NamedTuple):
    """Positions and widths are in nm. Excitation bands are (position, width, height)."""

    name: str
    emission: float
    emission_width: float
    excitation: tuple[tuple[float, float, float], ...]
    abundance: float  # a usual Fmax, in Raman units


FLUOROPHORES = (
    Fluorophore("humic C", 452, 100, ((252, 55, 1.0), (345, 75, 0.55)), 1.0),
    Fluorophore("humic M", 398, 85, ((240, 40, 1.0), (308, 58, 0.65)), 0.8),
    Fluorophore("tryptophan", 342, 62, ((222, 24, 2.0), (280, 34, 1.0)), 0.45),
    Fluorophore("long-wave humic", 512, 110, ((272, 65, 1.0), (395, 95, 0.4)), 0.4),
    Fluorophore("tyrosine", 308, 38, ((220, 20, 2.0), (272, 26, 1.0)), 0.35),
    Fluorophore("humic A", 428, 115, ((236, 52, 1.0), (290, 80, 0.12)), 0.9),
    Fluorophore("effluent", 422, 65, ((245, 30, 0.5), (358, 52, 1.0)), 0.35),
    Fluorophore("algal", 368, 58, ((232, 28, 0.9), (294, 36, 1.0)), 0.3),
)
_EDGE = 5.0  # nm
FOREIGN = Fluorophore("dye", 548, 45, ((300, 45, 0.6), (430, 50, 1.0)), 0.15)


def band(wavelengths: ndarray, position: float | ndarray, width: float) -> ndarray:
    """A Gaussian in wavenumber, so with the long red tail of a real band."""
    return 0.5 ** ((2 * position * (1 - position / wavelengths) / width) ** 2)


def spectra(
    fluorophore: Fluorophore, emission: ndarray, excitation: ndarray, rng: np.random.Generator
) -> tuple[ndarray, ndarray]:
    """A relative of `fluorophore`, with bands a few nm away. Both spectra have a maximum of 1."""

    def varied(wavelengths: ndarray, position: float, width: float) -> ndarray:
        return band(wavelengths, position + rng.uniform(-5, 5), width * rng.uniform(0.9, 1.1))

    emitted = varied(emission, fluorophore.emission, fluorophore.emission_width)
    absorbed = np.sum(
        [height * varied(excitation, *shape) for *shape, height in fluorophore.excitation], 0
    )
    # Light is hardly emitted at a higher energy than it was absorbed at, so both spectra fall
    # steeply where they meet.
    meeting = (fluorophore.excitation[-1][0] + fluorophore.emission) / 2
    emitted /= 1 + np.exp((meeting - emission) / _EDGE)
    absorbed /= 1 + np.exp((excitation - meeting) / _EDGE)
    return emitted / emitted.max(), absorbed / absorbed.max()
