"""Sample logs: a table that names each sample's files, or only gives its metadata."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from trilinea.data.metadata import OWN_COLUMNS
from trilinea.errors import ReadError, TrilineaError
from trilinea.readers import parse_numbers, read_table
from trilinea.settings import listing, recipe_line
from trilinea.studies.folder import EEM_ROLES, SPECTRUM_ROLES, Entry, Findings, Folder
from trilinea.studies.naming import measurement_of

SAMPLE_TABLE = "samples.csv"
_LOG_NAME = re.compile(
    r"(?<![a-z])log(?![a-z])|samplelog|meta.?(data|table)|^samples$|sample.?(list|sheet|table)",
    re.IGNORECASE,
)
_FILE = "(file|filename|files)?"
# Headings, without case, spaces or punctuation.
_HEADINGS = {
    "eem": f"eem{_FILE}|(sample)?(file|filename)",
    "blank": f"blank(eem)?{_FILE}",
    "absorbance": f"abs(orbance)?{_FILE}",
    "raman": f"raman(scan)?{_FILE}",
    "emission_correction": f"em(ission)?corr(ection)?{_FILE}",
    "excitation_correction": f"ex(citation)?corr(ection)?{_FILE}",
    "sample": "sample|samplename|name",
    "dilution": "dilution(factor)?",
    "path_length": "path(length)?(cm)?|celllength(cm)?",
    "integration_time": "integrationtime(s|sec)?",
    "blank_integration_time": "blankintegrationtime(s|sec)?",
    "raman_integration_time": "ramanintegrationtime(s|sec)?",
    "raman_area": "ramanarea",
    "quinine_slope": "(qs|quinine)slope",
    "doc": "doc(mgl|mgcl|mgl1|ppm)?",
}
_FILE_ROLES = (*EEM_ROLES, *SPECTRUM_ROLES)
_TAKEN = {*OWN_COLUMNS, *_FILE_ROLES, "sample", "emission", "excitation", "wavelength", "component"}


class Log:
    """A table of text, and which of its columns Trilinea understands."""

    def __init__(self, file: Path, name: str) -> None:
        try:
            self.table = read_table(file)
        except ReadError as error:
            raise ReadError(name, error.cause) from None
        self.name = name
        self.columns: dict[str, str] = {}
        for heading in map(str, self.table.columns):
            plain = re.sub(r"[\W_]+", "", heading.casefold())
            for role, pattern in _HEADINGS.items():
                if re.fullmatch(pattern, plain) and (self.table[heading] != "").any():
                    self.columns.setdefault(role, heading)

    def pair(self, folder: Folder, roles: Sequence[str], found: Findings) -> list[Entry]:
        """An entry for each row, with the files that it names for `roles`."""
        files = self.table[self.columns["eem"]]
        given = self.table[self.columns["sample"]] if "sample" in self.columns else files.str[:0]
        repeats = Counter(given.str.casefold())
        entries = []
        for row, text, name in zip(files.index, files, given, strict=True):
            if not text and not name:
                continue
            entry = Entry(name, row=row)
            self.attach(entry, folder, roles, found)
            if not name or repeats[name.casefold()] > 1:
                entry.name = _stem(text, entry) or name
            entry.measurement_of = measurement_of(name or entry.name)
            entries.append(entry)
        counts = Counter(entry.name.casefold() for entry in entries)
        for entry in entries:
            if counts[entry.name.casefold()] > 1 and "eem" in entry.sources:
                entry.name = entry.measurement_of = str(entry.sources["eem"])
        self._refuse_repeats([(entry.name.casefold(), entry) for entry in entries], found)
        return entries

    def attach(self, entry: Entry, folder: Folder, roles: Sequence[str], found: Findings) -> None:
        """Give `entry` the files that its row names."""
        for role in roles:
            if role in self.columns and (text := str(self.table.at[entry.row, self.columns[role]])):
                entry.sources.pop(role, None)
                try:
                    source = folder.find(text, role, entry.sources.get("eem"))
                except TrilineaError as error:
                    found.problems.append(f"{self.name}, line {entry.row}: {error}")
                    continue
                if source:
                    entry.sources[role] = source
                else:
                    entry.absent[role] = text

    def match(self, entries: Sequence[Entry], found: Findings) -> None:
        """Find each entry's row, in the column that names most of the samples."""

        def rows_in(column: str) -> list[list[int]]:
            rows: dict[str, list[int]] = {}
            for row, text in self.table[column].items():
                rows.setdefault(text.casefold(), []).append(row)  # type: ignore[arg-type]
            return [
                next((rows[key] for key in _names_of(entry) if key in rows), [])
                for entry in entries
            ]

        candidates = {str(column): rows_in(str(column)) for column in self.table.columns}
        column = max(candidates, key=lambda column: sum(map(bool, candidates[column])))
        if not any(candidates[column]):
            found.problems.append(
                f"{self.name}: no column names the samples ({listing((e.name for e in entries), 3)}). Add "
                f"one, or pass over the table with a line {recipe_line('data', 'ignore', [self.name])}"
            )
            return
        self.columns["sample"] = column
        for entry, rows in zip(entries, candidates[column], strict=True):
            entry.row = rows[0] if rows else None
            if len(self.table.loc[rows].drop_duplicates()) > 1 if len(rows) > 1 else False:
                found.problems.append(
                    f"{self.name}, lines {listing(rows)}: {entry.name} is listed more than once"
                )
        if unlisted := [entry.name for entry in entries if entry.row is None]:
            found.attention.append(f"Not in {self.name}, so without metadata: {listing(unlisted)}.")
        if (
            unused := self.table[column]
            .drop([e.row for e in entries if e.row is not None])
            .tolist()
        ):
            found.notes.append(
                f"In {self.name}, but not in the folder: {listing(filter(None, unused))}."
            )

    def metadata(self, entries: Sequence[Entry], found: Findings) -> dict[str, np.ndarray]:
        """Every column but the file names, with a value per entry."""
        rows = self.table.reindex([entry.row for entry in entries], fill_value="")
        roles = {heading: role for role, heading in self.columns.items()}
        columns = {}
        for heading in map(str, rows.columns):
            role, text = roles.get(heading), rows[heading]
            if role == "sample" or role in _FILE_ROLES or not (text != "").any():
                continue
            values = parse_numbers(text)
            if role == "doc" and values is None:  # "<0.5" and the like
                role = None
            if role:
                columns[role] = self._positive(text, values, found, zero_allowed=role == "doc")
            else:
                # Leading zeros mark an identifier, and so do more digits than a float holds.
                numeric = values is not None and not text.str.match(r"0\d|\d{16}").any()
                name = f"{heading} (log)" if heading in _TAKEN else heading
                columns[name] = np.array(values, float) if numeric else np.array(text.tolist(), str)
        return columns

    def _positive(
        self, text: pd.Series, values: pd.Series | None, found: Findings, zero_allowed: bool
    ) -> np.ndarray:
        if values is None:
            wrong = [parse_numbers(text.iloc[[i]]) is None for i in range(len(text))]
        else:
            wrong = ((values < 0) if zero_allowed else (values <= 0)).tolist()
        if values is None or any(wrong):
            cells = listing(f"line {row} has {cell!r}" for row, cell in text[wrong].items())
            found.problems.append(
                f"{self.name}: {text.name} must be a positive number, but {cells or 'its numbers are written in several ways'}"
            )
        return np.full(len(text), np.nan) if values is None else values.to_numpy(float)

    def _refuse_repeats(self, keyed: Sequence[tuple[str, Entry]], found: Findings) -> None:
        first: dict[str, Entry] = {}
        for key, entry in keyed:
            if first.setdefault(key, entry) is not entry:
                found.problems.append(
                    f"{self.name}, lines {first[key].row} and {entry.row}: {entry.name} is listed twice"
                )


def _stem(text: str, entry: Entry) -> str:
    """The name that the log's spelling of a file gives its sample."""
    source = entry.sources.get("eem")
    if source and source.label:
        return source.label
    path = PurePosixPath(text.replace("\\", "/"))
    # "1.5m depth" has no suffix, whatever pathlib thinks.
    has_suffix = (
        path.name.casefold() != source.path.stem.casefold() if source else len(path.suffix) < 6
    )
    return path.stem if has_suffix else path.name


def _names_of(entry: Entry) -> list[str]:
    path = entry.sources["eem"].path
    names = [entry.name, path.name, path.stem, f"{entry.name} (01)", entry.measurement_of]
    return [name.casefold() for name in names]


def table_files(folder: Folder) -> list[PurePosixPath]:
    """Files that are named like a log and hold no spectra."""
    return [p for p in folder.files if _LOG_NAME.search(p.stem) and not _holds_eem(folder, p)]


def _holds_eem(folder: Folder, path: PurePosixPath) -> bool:
    try:
        contents = folder.read(path)
    except ReadError:
        return False
    return "wavelength" not in contents.dims or contents.attrs.get("kind") == "absorbance"


def find_log(folder: Folder, named: str | None, tables: Sequence[PurePosixPath]) -> Log | None:
    """The log that the user named, or else the folder's only one."""
    if named is not None:
        source = folder.find(named, "log")
        if source is None and not Path(named).is_file():
            raise TrilineaError(f"the log {named} is not in {folder.root}")
        return Log(folder.root / source.path, str(source)) if source else Log(Path(named), named)
    paths = [path for path in tables if str(path).casefold() == SAMPLE_TABLE] or tables
    logs = [Log(folder.root / path, str(path)) for path in paths]
    logs = [log for log in logs if "eem" in log.columns] or logs
    # One log is often saved both as a workbook and as CSV.
    essentials = [[log.table[column].tolist() for column in log.columns.values()] for log in logs]
    if len({path.stem for path in map(PurePosixPath, (log.name for log in logs))}) > 1 or any(
        other != essentials[0] for other in essentials
    ):
        raise TrilineaError(
            f"there are several logs, and they differ: {listing(log.name for log in logs)}.\n"
            f"Choose one {recipe_line('data', 'log', logs[0].name)}"
        )
    return logs[0] if logs else None
