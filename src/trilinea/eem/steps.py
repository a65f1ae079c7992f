"""Blank subtraction, dilution and cropping."""

import numpy as np
import xarray as xr

from trilinea.data.axes import as_study, within
from trilinea.data.history import note, record, step_record
from trilinea.data.metadata import numbers
from trilinea.eem.eligibility import select, with_eem
from trilinea.eem.settings import Incomplete
from trilinea.errors import TrilineaError
from trilinea.settings import listing


def blank_rows(study: xr.Dataset) -> np.ndarray:
    """For each sample, the position of its blank along `blank_scan`, or -1."""
    if "blank" not in study:
        return np.full(study.sizes["sample"], -1)
    return study.indexes["blank_scan"].get_indexer(study["blank_id"].values)


def subtract_blank(study: xr.Dataset, incomplete: Incomplete = "leave_out") -> xr.Dataset:
    """Subtract each sample's own blank. Negative noise is kept."""
    study = as_study(study)
    skipped = "No blanks were found, so none is subtracted."
    study, todo = select(study, "blank", "blank", blank_rows(study) >= 0, incomplete, skipped)
    if not todo.any():
        return study
    values, blanks, rows = study["eem"].values.copy(), study["blank"].values, blank_rows(study)
    for sample in np.flatnonzero(todo):
        values[sample] -= blanks[rows[sample]]
    count = len(set(rows[todo]))
    return with_eem(study, values, "blank", f"Subtracted each sample's blank ({count} in all).")


def correct_dilution(study: xr.Dataset) -> xr.Dataset:
    """Multiply by the coordinate `dilution`, where 10 means diluted tenfold."""
    study = as_study(study)
    factors = numbers(study, "dilution", 1.0)
    if step_record(study, "dilution") or (factors == 1).all():
        return study
    if (unstated := np.isnan(numbers(study, "dilution"))).any():
        names = listing(study["sample"].values[unstated])
        study = note(study, f"No dilution is given, so taken as undiluted: {names}.")
    summary = f"Multiplied by the dilution factors ({factors.min():.3g} to {factors.max():.3g})."
    return with_eem(study, study["eem"].values * factors[:, None, None], "dilution", summary)


def crop(
    study: xr.Dataset,
    emission: tuple[float, float] | None = None,
    excitation: tuple[float, float] | None = None,
) -> xr.Dataset:
    """Keep the wavelengths between the limits, both included.

    Wavelengths at which no fluorescence was measured go too: emission below every excitation,
    excitation above every emission, and those that are missing in all samples.
    """
    study = as_study(study)
    limits = {"emission": emission, "excitation": excitation}
    rows, columns = (within(study[dim].values, chosen) for dim, chosen in limits.items())
    usable = np.outer(rows, columns) & (
        study["emission"].values[:, None] > study["excitation"].values
    )
    usable &= study["eem"].notnull().any("sample").values
    keep = {"emission": usable.any(axis=1), "excitation": usable.any(axis=0)}
    if min(map(np.sum, keep.values())) < 2:
        measured = " and ".join(_span(study, dim) for dim in limits)
        asked = " and ".join(f"{dim} {list(span)}" for dim, span in limits.items() if span)
        raise TrilineaError(
            f"too few usable wavelengths are left{asked and ' within ' + asked}; the data have {measured}"
        )
    if all(kept.all() for kept in keep.values()):
        return study
    study = study.isel(keep)
    summary = f"Kept {_span(study, 'emission')} and {_span(study, 'excitation')}."
    return record(study, "crop", summary, **limits)


def _span(study: xr.Dataset, dim: str) -> str:
    return f"{dim} {study[dim].values[0]:.4g} to {study[dim].values[-1]:.4g} nm"
