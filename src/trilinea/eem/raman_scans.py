"""The excitation of water Raman scans, which their files seldom state."""

import numpy as np
import xarray as xr

from trilinea.data.axes import interpolate
from trilinea.data.history import note
from trilinea.data.metadata import numbers
from trilinea.eem.bands import raman_emission, raman_excitation
from trilinea.eem.eligibility import has_spectrum

STANDARD_EXCITATION = 350.0


def with_raman_excitation(study: xr.Dataset) -> xr.Dataset:
    """Work out the excitation of Raman scans that do not state it, from where their peak lies."""
    stated = numbers(study, "raman_excitation")
    unknown = has_spectrum(study, "raman") & np.isnan(stated)
    if not unknown.any():
        return study
    axis = study["raman_emission"].values
    stated[unknown] = [_excitation_of(scan, axis) for scan in study["raman"].values[unknown]]
    found = ", ".join(f"{value:g}" for value in np.unique(stated[unknown]))
    study = note(study, f"From their peak, the Raman scans were excited at {found} nm.")
    return study.assign_coords(raman_excitation=("sample", stated))


def _excitation_of(scan: np.ndarray, axis: np.ndarray) -> float:
    peak = axis[np.nanargmax(scan)]
    # If another peak stands one Raman shift above the highest, the highest is Rayleigh scatter.
    centre = raman_emission(peak)
    before, top, after = interpolate(scan, axis, centre * np.array([0.96, 1, 1.04]))
    rayleigh = top > 2 * max(before, after, 4 * np.nanmedian(np.abs(scan)))
    estimate = peak if rayleigh else raman_excitation(peak)
    usual = 5.0 * round(estimate / 5)
    return STANDARD_EXCITATION if abs(estimate - STANDARD_EXCITATION) <= 3 else usual
