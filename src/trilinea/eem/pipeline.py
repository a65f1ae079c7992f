"""All corrections, in their order."""

from typing import Any

import numpy as np
import xarray as xr

from trilinea import parallel
from trilinea.data.axes import as_study
from trilinea.data.history import leave_out, left_out, record, step_record
from trilinea.eem.calibration import to_raman_units
from trilinea.eem.optics import correct_inner_filter, correct_spectral
from trilinea.eem.scatter import remove_scatter
from trilinea.eem.settings import Corrections, Incomplete
from trilinea.eem.steps import correct_dilution, crop, subtract_blank
from trilinea.errors import StudyError, TrilineaError

# A sample with less than this share of the usual number of cells cannot be scored.
_MIN_OBSERVED = 0.25


def correct(study: xr.Dataset | xr.DataArray, **settings: Any) -> xr.Dataset:
    """Correct a study: spectral, inner filter, blank, Raman units, dilution, cropping, scatter.

    A step runs if the study has the files for it, and is not repeated if the history or the files'
    headers show it as done. A sample that lacks a file that others have is left out.

    Parameters
    ----------
    study : from `load_study`. It is not changed.
    **settings : those of a recipe's [correct] section, such as `excitation=(250, 455)` or
        `scatter={"raman1": {"fill": "interpolate"}}`.

    Returns
    -------
    A new dataset. `trilinea.history` lists its steps and their settings.
    """
    chosen = Corrections.parse(settings)
    study = as_study(study)
    if np.isinf(study["eem"].values).any():
        raise TrilineaError("the EEMs hold infinite values; mark unusable cells as NaN")
    policy: Incomplete = "keep" if chosen.incomplete == "keep" else "leave_out"
    already_out = len(left_out(study))
    parallel.announce("Correcting", 0, 2)
    if chosen.spectral:
        study = correct_spectral(study, policy)
    if chosen.inner_filter:
        study = correct_inner_filter(study, chosen.path_length, policy)
    if chosen.blank:
        study = subtract_blank(study, policy)
    if chosen.calibration == "raman":
        study = to_raman_units(study, chosen.raman_variant, policy)
    if chosen.dilution:
        study = correct_dilution(study)
    study = _without_empty_samples(crop(study, chosen.emission, chosen.excitation))
    if chosen.incomplete == "stop" and (lost := left_out(study)[already_out:]):
        raise StudyError([f"{item['sample']}: {item['reason']}" for item in lost])
    parallel.announce("Correcting", 1, 2)
    if chosen.scatter:
        study = remove_scatter(study, **chosen.scatter.model_dump())
    parallel.announce("Correcting", 2, 2)
    return record(study, "correct", "", **_resolved(chosen, study).model_dump())


def _without_empty_samples(study: xr.Dataset) -> xr.Dataset:
    counts = study["eem"].count(["emission", "excitation"]).values
    names = study["sample"].values[counts < _MIN_OBSERVED * np.median(counts[counts > 0])]
    return leave_out(study, dict.fromkeys(names.tolist(), "nearly all of its cells are missing"))


def _resolved(chosen: Corrections, study: xr.Dataset) -> Corrections:
    """The settings with what was found from the data filled in, so that they repeat exactly."""
    scatter = step_record(study, "scatter")
    found = {"scatter": scatter["bands"]} if scatter else {}
    return Corrections.parse(chosen.model_dump() | found)
