"""Multi-way data with a known truth."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy import ndarray

from trilinea.limits import check_count


@dataclass(frozen=True)
class ShiftedPeaks:
    """Runs of a detector with many channels, and what is behind them.

    Attributes
    ----------
    data : sample x time x wavelength.
    amounts : sample x species.
    profiles : sample x time x species, each with a height of 1.
    spectra : wavelength x species.
    """

    data: xr.DataArray
    amounts: ndarray
    profiles: ndarray
    spectra: ndarray


def simulate_shifted_peaks(
    n_samples: int = 20, shift: float = 0.25, noise: float = 0.01, seed: int = 0
) -> ShiftedPeaks:
    """Three peaks that overlap, seen by a diode array.

    Parameters
    ----------
    n_samples : how many runs.
    shift : how far a run's peaks move, at most, in minutes; they are 0.3 wide at half height.
        With 0, the data are trilinear.
    noise : as a share of the root mean square of the signal.
    seed : of the amounts, the shifts and the noise.
    """
    count, rng = check_count("n_samples", n_samples), np.random.default_rng(seed)
    time, wavelength = np.linspace(4, 6, 81).round(3), np.arange(220.0, 381, 4)

    def bands(axis: ndarray, centres: ndarray | list[float], width: float) -> ndarray:
        return np.exp(-0.5 * ((axis[:, None] - np.asarray(centres)[..., None, :]) / width) ** 2)

    spectra = bands(wavelength, [250, 280, 325], 18) + 0.5 * bands(wavelength, [310, 225, 255], 13)
    amounts = rng.uniform(0.2, 2, (count, 3))
    profiles = bands(time, np.add([4.8, 5, 5.2], shift * rng.uniform(-1, 1, (count, 1))), 0.127)
    signal = (profiles * amounts[:, None]) @ spectra.T
    signal += noise * np.sqrt(np.mean(signal**2)) * rng.standard_normal(signal.shape)
    names = [f"run{number + 1:02}" for number in range(count)]
    data = xr.DataArray(signal, [("sample", names), ("time", time), ("wavelength", wavelength)])
    return ShiftedPeaks(data, amounts, profiles, spectra)
