"""Spectra of reacting or eluting mixtures, with a known truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy import ndarray

# Of A -> B -> C, per minute, at three concentrations of a reagent in excess.
RATES = ((0.20, 0.02), (0.30, 0.08), (0.45, 0.32))


@dataclass(frozen=True)
class Mixtures:
    """Labelled runs, the concentrations in each, and the spectra in rows."""

    runs: list[xr.DataArray]
    concentrations: list[ndarray]
    spectra: ndarray


def simulate_reaction(
    rates: Sequence[tuple[float, float]] = RATES, noise: float = 0.005, seed: int = 0
) -> Mixtures:
    """A -> B -> C, with a run for each pair of unequal rate constants.

    `noise` is the standard deviation, as a share of the highest signal.
    """
    times, profiles = np.linspace(0, 40, 101), []
    for first, second in rates:
        a = np.exp(-first * times)
        b = first / (second - first) * (a - np.exp(-second * times))
        profiles.append(np.column_stack([a, b, 1 - a - b]).clip(0))
    return _measured(times, profiles, noise, seed)


def simulate_chromatograms(
    amounts: Sequence[Sequence[float]] = ((1.0, 0.7),),
    spacing: float = 1.5,
    noise: float = 0.005,
    seed: int = 0,
) -> Mixtures:
    """HPLC-DAD runs, each with a row of `amounts`; Gaussian peaks lie `spacing` widths apart."""
    count = len(amounts[0])
    reach = 4.5 + spacing * (count - 1) / 2
    widths = np.linspace(-reach, reach, 81)
    peaks = np.exp(-0.5 * (widths[:, None] - spacing * (np.arange(count) - (count - 1) / 2)) ** 2)
    return _measured(5 + 0.1 * widths, [peaks * row for row in amounts], noise, seed)


def _measured(times: ndarray, profiles: list[ndarray], noise: float, seed: int) -> Mixtures:
    wavelengths = np.arange(250.0, 551.0, 2)
    centres = np.linspace(330, 470, profiles[0].shape[1])[:, None]

    def band(centre: ndarray, width: float) -> ndarray:
        return np.exp(-0.5 * ((wavelengths - centre) / width) ** 2)

    spectra = band(centres, 42) + 0.45 * band(250 + (470 - centres) / 3, 22)
    clean = [concentrations @ spectra for concentrations in profiles]
    rng, level = np.random.default_rng(seed), noise * np.max(clean)
    coords = {"time": times, "wavelength": wavelengths}
    runs = [xr.DataArray(rng.normal(run, level), coords, list(coords)) for run in clean]
    return Mixtures(runs, profiles, spectra)
