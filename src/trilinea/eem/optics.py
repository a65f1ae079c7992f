"""Corrections for the instrument's spectral response, and for light absorbed by the sample."""

import numpy as np
import xarray as xr

from trilinea.data.axes import as_study, interpolate
from trilinea.data.history import note
from trilinea.data.metadata import numbers
from trilinea.eem.eligibility import has_spectrum, select, with_eem
from trilinea.eem.raman_scans import with_raman_excitation
from trilinea.eem.settings import Incomplete
from trilinea.settings import listing
from trilinea.solvers.algebra import blocks

MAX_ABSORBANCE = 2.0
DOUBTFUL_SUM = 1.5
# Absorbance per cm below which a spectrum has reached its baseline: an error of about 1 %.
_BASELINE = 0.01


def factors_at(study: xr.Dataset, mode: str, wavelengths: np.ndarray) -> np.ndarray:
    """Each sample's correction factors in "emission" or "excitation"; 1 where it has none."""
    name = f"{mode}_correction"
    if name not in study:
        return np.ones((study.sizes["sample"], len(wavelengths)))
    factors = interpolate(study[name].values, study[f"correction_{mode}"].values, wavelengths)
    return np.where(has_spectrum(study, name)[:, None], factors, 1.0)


def correct_spectral(study: xr.Dataset, incomplete: Incomplete = "leave_out") -> xr.Dataset:
    """Multiply EEMs, blanks and Raman scans by the emission and excitation correction factors.

    Factors are interpolated to the measured wavelengths. Beyond their range, cells become missing.
    """
    study = with_raman_excitation(as_study(study))
    roles = [role for role in ("emission_correction", "excitation_correction") if role in study]
    skipped = "No spectral correction factors were found; the EEMs are taken as already corrected."
    for role in roles or ["emission_correction"]:
        study, todo = select(
            study, "spectral", role, has_spectrum(study, role), incomplete, skipped
        )
        if not todo.any():
            return study

    def factors(mode: str, wavelengths: np.ndarray) -> np.ndarray:
        return np.where(todo[:, None], factors_at(study, mode, wavelengths), 1.0)

    emission = factors("emission", study["emission"].values)[:, :, None]
    excitation = factors("excitation", study["excitation"].values)[:, None, :]
    corrected = study
    if "blank" in study:
        owner = dict(zip(study["blank_id"].values, range(len(todo)), strict=True))
        rows = [owner.get(name, 0) for name in study["blank_scan"].values]
        corrected = corrected.assign(
            blank=study["blank"].copy(
                False, study["blank"].values * emission[rows] * excitation[rows]
            )
        )
    if "raman" in study:
        excited_at = numbers(study, "raman_excitation")
        scans = study["raman"].values * factors("emission", study["raman_emission"].values)
        for wavelength in np.unique(excited_at[np.isfinite(excited_at)]):
            chosen = excited_at == wavelength
            scans[chosen] *= factors("excitation", np.array([wavelength]))[chosen]
        corrected = corrected.assign(raman=study["raman"].copy(False, scans))
    values = study["eem"].values * emission
    values *= excitation
    modes = " and ".join(role.removesuffix("_correction") for role in roles)
    if np.isnan(emission).any() or np.isnan(excitation).any():
        text = "The spectral correction factors do not cover all wavelengths; the rest are missing."
        corrected = note(corrected, text, attention=True)
    return with_eem(corrected, values, "spectral", f"Multiplied by the {modes} correction factors.")


def absorbance_per_cm(study: xr.Dataset, wavelengths: np.ndarray, path_length: float) -> np.ndarray:
    """Each sample's absorbance at `wavelengths`, and NaN where it is not known.

    A spectrum that has reached its baseline is continued at that level towards long wavelengths.
    """
    axis = study["wavelength"].values
    per_cm = study["absorbance"].values / numbers(study, "path_length", path_length)[:, None]
    result = interpolate(per_cm, axis, wavelengths)
    for row, spectrum in zip(result, per_cm, strict=True):
        known = np.isfinite(spectrum)
        if known.any() and (end := axis[known][-1]) < wavelengths.max():
            tail, earlier = (
                np.median(spectrum[known & (axis >= end - reach)]) for reach in (10, 100)
            )
            if tail <= _BASELINE or (end >= 550 and abs(earlier - tail) <= _BASELINE / 2):
                row[wavelengths > end] = tail
    return result


def correct_inner_filter(
    study: xr.Dataset, path_length: float = 1.0, incomplete: Incomplete = "leave_out"
) -> xr.Dataset:
    """Multiply by 10^((A(ex) + A(em)) / 2), with A the decadic absorbance per cm.

    Cells where either absorbance is over 2, or unknown, become missing. `path_length` is that of
    the absorbance cell in cm, for samples whose metadata give none.
    """
    study = as_study(study)
    skipped = "No absorbance was found, so the inner-filter effect is not corrected."
    supplied = has_spectrum(study, "absorbance")
    study, todo = select(study, "inner_filter", "absorbance", supplied, incomplete, skipped)
    if not todo.any():
        return study

    axes = study["emission"].values, study["excitation"].values
    emission, excitation = (
        np.where(todo[:, None], absorbance_per_cm(study, axis, path_length), 0) for axis in axes
    )
    values = study["eem"].values.copy()
    largest = np.zeros(len(values))
    fluorescent = axes[0][:, None] > axes[1]
    for block in blocks(values):
        outgoing, incoming = emission[block, :, None], excitation[block, None, :]
        for absorbance in (outgoing, incoming):
            values[block] *= 10 ** np.where(absorbance > MAX_ABSORBANCE, np.nan, absorbance / 2)
        largest[block] = np.fmax.reduce(outgoing + incoming, (1, 2), where=fluorescent, initial=0)

    relevant = axes[0] > axes[1][0]
    unknown = np.isnan(excitation).any(axis=1) | np.isnan(emission[:, relevant]).any(axis=1)
    for affected, text in [
        (unknown, "Absorbance does not cover all wavelengths, so cells beyond it are missing"),
        (
            np.fmax.reduce(excitation, 1) > MAX_ABSORBANCE,
            f"Cells with an absorbance over {MAX_ABSORBANCE:g} per cm are missing",
        ),
        (
            largest > DOUBTFUL_SUM,
            f"A(ex) + A(em) exceeds {DOUBTFUL_SUM}, so the inner-filter correction is doubtful",
        ),
    ]:
        if affected.any():
            study = note(
                study, f"{text}: {listing(study['sample'].values[affected])}.", attention=True
            )
    summary = (
        "Corrected the inner-filter effect from absorbance; the largest factor was "
        f"{10 ** (min(largest.max(), 2 * MAX_ABSORBANCE) / 2):.2f}."
    )
    return with_eem(study, values, "inner_filter", summary, path_length=path_length)
