"""Cut the four scatter bands out of EEMs."""

from typing import Any

import numpy as np
import xarray as xr

from trilinea.data.axes import as_study
from trilinea.data.history import note, step_record
from trilinea.eem.bands import BANDS, TITLES, distances, inside
from trilinea.eem.eligibility import with_eem
from trilinea.eem.scatter_widths import find_widths
from trilinea.eem.settings import Scatter


def remove_scatter(study: xr.Dataset, **bands: Any) -> xr.Dataset:
    """Leave each scatter band missing or interpolate across it, and zero emission below excitation.

    Each of `rayleigh1`, `raman1`, `rayleigh2` and `raman2` takes a dict with `below` and `above`
    in nm and `fill`. Widths that are not given are found from the data; the history keeps them.
    """
    study = as_study(study)
    chosen = {name: band for name, band in Scatter.parse(bands) if band.fill != "keep"}
    if step_record(study, "scatter") or not chosen:
        return study
    emission, excitation = study["emission"].values, study["excitation"].values
    given = {name: (band.below, band.above) for name, band in chosen.items()}
    widths = find_widths(study["eem"].values, emission, excitation, given)

    distance = distances(emission, excitation)
    masks = {name: inside(distance[name], widths[name]) for name in chosen}
    values = study["eem"].values.copy()
    if "rayleigh1" in chosen:
        values[:, distance["rayleigh1"] < -widths["rayleigh1"][0]] = 0
    cut = np.logical_or.reduce(list(masks.values()))
    values[:, cut] = np.nan
    missing = np.logical_or.reduce(
        [masks[name] & (chosen[name].fill == "missing") for name in chosen]
    )
    if (cut & ~missing).any():
        interpolate_along_emission(values, emission, cut & ~missing)

    parts = [
        f"{TITLES[name]} −{widths[name][0]:g}/+{widths[name][1]:g} nm"
        + (", interpolated" if band.fill == "interpolate" else "")
        for name, band in chosen.items()
    ]
    automatic = any(None in pair for pair in given.values())
    summary = (
        f"Cut out scatter{', with widths found from the data' * automatic}: {'; '.join(parts)}."
    )
    used = {name: {"fill": "keep"} for name in BANDS} | {
        name: {"below": widths[name][0], "above": widths[name][1], "fill": band.fill}
        for name, band in chosen.items()
    }
    if cut[distance["rayleigh1"] > 0].mean() > 0.6:
        study = note(
            study, "Scatter bands take up most of the EEM; check their widths.", attention=True
        )
    return with_eem(study, values, "scatter", summary, bands=used)


def interpolate_along_emission(values: np.ndarray, emission: np.ndarray, cells: np.ndarray) -> None:
    """Fill `cells` in place with shape-preserving cubics. Nothing is extrapolated."""
    from scipy.interpolate import PchipInterpolator  # slow to import, and seldom needed

    for column in np.flatnonzero(cells.any(axis=0)):
        scans, wanted = values[:, :, column], np.flatnonzero(cells[:, column])
        alike: dict[bytes, list[int]] = {}
        for sample, known in enumerate(np.isfinite(scans)):
            alike.setdefault(known.tobytes(), []).append(sample)
        for key, samples in alike.items():
            known = np.frombuffer(key, bool)
            if known.sum() >= 2:
                curve = PchipInterpolator(emission[known], scans[samples][:, known], 1, False)
                scans[np.ix_(samples, wanted)] = curve(emission[wanted])
