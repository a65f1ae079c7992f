"""Decide which samples a folder holds, and which files go with each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trilinea.data.metadata import as_labels, find_column
from trilinea.errors import StudyError, TrilineaError
from trilinea.settings import did_you_mean, listing, recipe_line
from trilinea.studies.folder import EEM_ROLES, SPECTRUM_ROLES, Entry, Findings, Folder
from trilinea.studies.log import Log, find_log, table_files
from trilinea.studies.naming import pair_by_name
from trilinea.studies.settings import Exclusion, StudySettings

_CORRECTIONS = ("emission_correction", "excitation_correction")


@dataclass
class Pairing:
    """The samples to load, their metadata, and those that will not be loaded, with reasons."""

    entries: list[Entry]
    metadata: dict[str, np.ndarray]
    log: Log | None
    excluded: dict[str, str]
    without_file: dict[str, str]


def pair(folder: Folder, settings: StudySettings, found: Findings) -> Pairing:
    """Pair through the log if it names files, and otherwise by the files' names."""
    tables = table_files(folder)
    log = find_log(folder, settings.log, tables)
    for_all = {role: name for role in ("blank", *_CORRECTIONS) if (name := getattr(settings, role))}
    roles = [role for role in (*EEM_ROLES, *SPECTRUM_ROLES) if role not in for_all]
    common = {role: folder.find(name, role) for role, name in for_all.items()}
    found.problems += [
        f"{for_all[r]}: the recipe's {r} is not in the folder" for r in common if not common[r]
    ]

    if log and "eem" in log.columns:
        entries = log.pair(folder, roles, found)
        _note_unlisted(folder, entries, log, found)
    else:
        skipped = {*map(str, tables), *map(str, common.values()), log.name if log else ""}
        entries = pair_by_name(
            folder, [p for p in folder.files if str(p) not in skipped], found, roles
        )
        if log and entries:
            log.match(entries, found)
            for entry in entries:
                if entry.row is not None:
                    log.attach(entry, folder, roles, found)
    for entry in entries:
        entry.sources |= {role: source for role, source in common.items() if source}
    if not entries:
        raise StudyError(found.problems or [f"{folder.root} holds no EEM files"])

    text = (
        log.table.reindex([entry.row for entry in entries], fill_value="")
        if log
        else pd.DataFrame()
    )
    excluded: dict[str, str] = {}
    for exclusion in settings.exclude:
        for name in _excluded_by(exclusion, entries, text, found):
            excluded.setdefault(name, exclusion.reason or "excluded by the recipe")
    entries = [entry for entry in entries if entry.name not in excluded]
    without_file = {
        entry.name: f"its EEM file {entry.absent['eem']} is not in the folder"
        if "eem" in entry.absent
        else "the log names no EEM file for it"
        for entry in entries
        if "eem" not in entry.sources
    }
    entries = [entry for entry in entries if "eem" in entry.sources]
    if not entries:
        reasons = listing((f"{name}: {why}" for name, why in (without_file | excluded).items()), 3)
        raise StudyError([*found.problems, f"no sample is left ({reasons})"])
    _require_corrections(entries, found)
    metadata = log.metadata(entries, found) if log else {}
    if log and "dilution" in metadata:
        metadata["dilution"] = _dilution_factors(metadata["dilution"], log, settings, found)
    return Pairing(entries, metadata, log, excluded, without_file)


def _note_unlisted(folder: Folder, entries: list[Entry], log: Log, found: Findings) -> None:
    """Files that lie among the logged EEMs, and look like them, may be forgotten samples."""
    used = {source.path for entry in entries for source in entry.sources.values()}
    kinds = {
        (e.sources["eem"].path.parent, e.sources["eem"].path.suffix)
        for e in entries
        if "eem" in e.sources
    }
    unused = [
        p
        for p in folder.files
        if (p.parent, p.suffix) in kinds and p not in used and str(p) != log.name
    ]
    if forgotten := pair_by_name(folder, unused, Findings(), []):
        names = listing(entry.sources["eem"] for entry in forgotten)
        found.attention.append(f"Not in {log.name}, so not used: {names}.")


def _excluded_by(
    exclusion: Exclusion, entries: list[Entry], log_text: pd.DataFrame, found: Findings
) -> list[str]:
    names = []
    for wanted in exclusion.samples:
        matches = [e.name for e in entries if e.name.casefold() == wanted.casefold()] or [
            e.name for e in entries if "eem" in e.sources and e.sources["eem"].matches([wanted])
        ]
        if not matches:
            suggestion = did_you_mean(wanted, (entry.name for entry in entries))
            found.problems.append(f"exclude: there is no sample {wanted!r}{suggestion}")
        names += matches
    chosen = np.full(len(entries), bool(exclusion.where))
    for heading, values in exclusion.where.items():
        try:
            cells = as_labels(log_text[find_column(log_text, heading)])
        except TrilineaError as error:
            found.problems.append(f"exclude: {error}")
            return names
        present = set(cells.str.casefold())
        found.problems += [
            f"exclude: no sample has {heading} = {value!r}{did_you_mean(value, cells)}"
            for value in values
            if value.casefold() not in present
        ]
        chosen &= cells.str.casefold().isin([value.casefold() for value in values]).to_numpy()
    return names + [entry.name for entry, match in zip(entries, chosen, strict=True) if match]


def _require_corrections(entries: list[Entry], found: Findings) -> None:
    """A lost correction file would cost every sample of its period, so it stops the run."""
    for role in _CORRECTIONS:
        if lost := dict.fromkeys(entry.absent[role] for entry in entries if role in entry.absent):
            there = next((str(e.sources[role]) for e in entries if role in e.sources), "FILE")
            found.problems.append(
                f"{listing(lost)}: named in the log as {role.replace('_', ' ')}, but not in the folder.\n"
                f"To use one file for all samples, add {recipe_line('data', role, there)}"
            )


def _dilution_factors(
    values: np.ndarray, log: Log, settings: StudySettings, found: Findings
) -> np.ndarray:
    if settings.dilution_is is None and (small := values[(values > 0) & (values < 1)]).size:
        found.problems.append(
            f"{log.name}: a dilution of {small[0]:g} could mean diluted or concentrated {1 / small[0]:.3g} times.\n"
            f"If diluted, as drEEM writes it, add {recipe_line('data', 'dilution_is', 'fraction')}\n"
            f"If concentrated, add {recipe_line('data', 'dilution_is', 'factor')}"
        )
    return (
        1 / np.where(values > 0, values, np.nan) if settings.dilution_is == "fraction" else values
    )
