"""Read a paired folder into one dataset."""

from collections import defaultdict
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from trilinea import parallel
from trilinea.data.axes import EEM_DIMS, wavelength_axis
from trilinea.data.history import leave_out, note, record
from trilinea.errors import ReadError, StudyError
from trilinea.settings import listing
from trilinea.studies.folder import EEM_ROLES, SPECTRUM_ROLES, Entry, Findings, Folder, Source
from trilinea.studies.grid import Grid, stack_spectra, zero_padding
from trilinea.studies.pairing import pair
from trilinea.studies.settings import StudySettings

SPECTRUM_DIMS = {
    "absorbance": "wavelength",
    "raman": "raman_emission",
    "emission_correction": "correction_emission",
    "excitation_correction": "correction_excitation",
}
# Coordinates that come from a file's header: the role of the file, and the attribute.
_HEADER_FACTS = {
    "integration_time": ("eem", "integration_time"),
    "blank_integration_time": ("blank", "integration_time"),
    "raman_integration_time": ("raman", "integration_time"),
    "raman_excitation": ("raman", "excitation"),
    "saturated": ("eem", "saturated"),
}
Measurements = dict[str, list[Any]]  # by role and sample: a DataArray, or None


def load_study(
    folder: str | PathLike[str], log: str | PathLike[str] | None = None, **settings: Any
) -> xr.Dataset:
    """Read a folder of raw files, and pair each sample with its blank, absorbance and Raman scan.

    Parameters
    ----------
    folder : the study's folder; subfolders are searched too.
    log : a table that names each sample's files, or only gives metadata. By default, the one in
        the folder; without one, files are paired by name.
    **settings : those of a recipe's [data] section, such as `exclude` and `relabel`.

    Returns
    -------
    A dataset with `eem(sample, emission, excitation)` and, where there are any,
    `blank(blank_scan, emission, excitation)`, `absorbance`, `raman` and the correction factors.
    Metadata are coordinates on `sample`; `blank_id` names each sample's blank.

    Raises
    ------
    StudyError : listing every problem, each with its file and cause.
    """
    chosen = StudySettings.parse({"log": log and fspath(log), **settings})
    files = Folder(Path(folder), chosen.ignore, chosen.hints)
    found = Findings()
    pairing = pair(files, chosen, found)
    entries = pairing.entries
    measured = _read_all(files, entries, found)
    files.forget()
    if all(eem is None for eem in measured["eem"]):
        raise StudyError(found.problems)

    coords = _header_facts(entries, measured) | pairing.metadata
    if chosen.raman_excitation:
        coords["raman_excitation"] = np.full(len(entries), chosen.raman_excitation)
    formats = sorted({eem.attrs["format"] for eem in measured["eem"] if eem is not None})
    study = _stack(entries, measured, chosen, found)
    if found.problems:
        raise StudyError(list(dict.fromkeys(found.problems)))

    study = study.assign_coords({name: ("sample", values) for name, values in coords.items()})
    by_log = pairing.log and "eem" in pairing.log.columns
    summary = f"Read {len(entries)} EEMs ({', '.join(formats)}), paired by "
    summary += "the log" if by_log else "their names"
    summary += f"; metadata from {pairing.log.name}." if pairing.log else "."
    used = chosen.model_dump(exclude_defaults=True) | {"log": pairing.log and pairing.log.name}
    study = record(study, "load", summary, **used)
    study = leave_out(leave_out(study, pairing.without_file), pairing.excluded, asked=True)
    return note(note(study, *found.attention, attention=True), *found.notes)


def _read_all(folder: Folder, entries: list[Entry], found: Findings) -> Measurements:
    measured: Measurements = {role: [None] * len(entries) for role in EEM_ROLES + SPECTRUM_ROLES}
    mended: dict[str, dict[Source, None]] = defaultdict(dict)
    for position, entry in enumerate(entries):
        for role, source in entry.sources.items():
            try:
                measured[role][position] = contents = folder.measurement(source, role, entry.name)
            except ReadError as error:
                found.problems.append(str(error))
                continue
            for sentence in contents.attrs.get("notes", "").splitlines():
                mended[sentence][source] = None
        parallel.announce("Reading files", position + 1, len(entries))
    found.notes += [f"{listing(sources, 3)}: {sentence}" for sentence, sources in mended.items()]
    return measured


def _header_facts(entries: list[Entry], measured: Measurements) -> dict[str, np.ndarray]:
    def attribute(role: str, name: str, default: Any) -> list[Any]:
        return [default if m is None else m.attrs.get(name, default) for m in measured[role]]

    facts = {
        f"{role}_file": np.array(
            [str(e.sources.get(role) or e.absent.get(role, "")) for e in entries]
        )
        for role in measured
        if any(role in entry.sources or role in entry.absent for entry in entries)
    }
    facts["measurement_of"] = np.array([entry.measurement_of for entry in entries])
    facts["applied"] = np.array(attribute("eem", "applied", ""))
    for name, origin in _HEADER_FACTS.items():
        values = np.array(attribute(*origin, np.nan), float)
        if np.isfinite(values).any():
            facts[name] = values
    return facts


def _stack(
    entries: list[Entry], measured: Measurements, settings: StudySettings, found: Findings
) -> xr.Dataset:
    """Put the measurements on common axes, letting go of each EEM once it is copied."""
    eems = measured["eem"]
    pairs = zip(entries, eems, strict=True)
    grid = Grid({e.sources["eem"]: eem for e, eem in pairs if eem is not None}, settings)
    cube = np.zeros((len(entries), *map(len, grid.axes.values())))
    blanks: dict[tuple[Any, ...], tuple[str, np.ndarray]] = {}
    blank_ids = []
    for position, (entry, blank) in enumerate(zip(entries, measured["blank"], strict=True)):
        if eems[position] is not None:
            cube[position] = grid.conform(entry.sources["eem"], eems[position])
            eems[position] = None
        # A blank is corrected with its sample's factors, so it is stored once for each set.
        key = (id(blank), *(entry.sources.get(role) for role in SPECTRUM_ROLES[2:]))
        if blank is not None and key not in blanks:
            source = entry.sources["blank"]
            blanks[key] = (f"{len(blanks) + 1}: {source}", grid.conform(source, blank))
        blank_ids.append("" if blank is None else blanks[key][0])
    grid.report(found)

    names = np.array([entry.name for entry in entries])
    padding = zero_padding(cube)
    if padding.any():
        cube[padding] = np.nan
        found.notes.append(
            "Emission rows of zeros at the ends of a scan were taken as not measured: "
            f"{listing(names[padding.any(axis=1)])}."
        )
    study = xr.Dataset(
        {"eem": (EEM_DIMS, cube, {"units": "a.u."})},
        {"sample": names} | {dim: wavelength_axis(dim, axis) for dim, axis in grid.axes.items()},
    )
    if blanks:
        labels, values = zip(*blanks.values(), strict=True)
        study["blank"] = (("blank_scan", *EEM_DIMS[1:]), np.array(values), {"units": "a.u."})
        study = study.assign_coords(blank_scan=list(labels), blank_id=("sample", blank_ids))
    for role, dim in SPECTRUM_DIMS.items():
        if any(spectrum is not None for spectrum in measured[role]):
            axis, rows = stack_spectra(measured[role])
            study = study.assign_coords({dim: wavelength_axis(dim, axis)})
            study[role] = (("sample", dim), rows)
    return study
