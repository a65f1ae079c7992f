"""A log's columns as metadata: numbers in Trilinea's units, and the user's own as they are."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from trilinea.data.metadata import RESERVED_NAMES
from trilinea.readers import parse_numbers
from trilinea.settings import listing, recipe_line
from trilinea.studies.entries import ROLES, Entry, Findings, spoken
from trilinea.studies.headings import plain, resembles, unit_factor
from trilinea.studies.log import Log

# Most waters have under 40 mg/L of DOC, and over 40 µM.
_MOST_MG_PER_LITRE = 40


def log_metadata(log: Log, entries: Sequence[Entry], found: Findings) -> dict[str, np.ndarray]:
    """Every column but the names of samples and files, with a value per entry."""
    rows = log.rows_of(entries)
    roles = {heading: role for role, heading in log.columns.items()}
    columns = {}
    for heading in log.meanings:
        role, cells = roles.get(heading), rows[heading]
        if role in ("sample", *ROLES) or not (cells != "").any():
            continue
        if role == "doc" and (doc := _doc(log, rows, found)) is not None:
            columns[role] = doc
        elif role and role != "doc":
            columns[role] = _positive(log, role, cells, found) * (_unit(log, role) or 1)
        else:
            columns[f"{heading} (log)" if heading in RESERVED_NAMES else heading] = _as_typed(cells)
    _report_lookalikes(log, found)
    return columns


def _as_typed(cells: pd.Series) -> np.ndarray:
    """Leading zeros mark an identifier, and so do more digits than a float holds."""
    values = parse_numbers(cells)
    if values is None or values.isna().all() or cells.str.match(r"0\d|\d{16}").any():
        return np.array(cells.tolist(), str)
    return values.to_numpy(float)


def _unit(log: Log, role: str) -> float | None:
    """The unit is in the heading, or in a row of its own below it."""
    heading = log.columns[role]
    return unit_factor(role, heading) or unit_factor(role, log.table[heading].iloc[0])


def _unclear(cells: pd.Series) -> np.ndarray:
    """Which cells are no numbers. All of them, if it is their mixture that is unclear."""
    if parse_numbers(cells) is not None:
        return np.zeros(len(cells), bool)
    distinct = cells.drop_duplicates()
    wrong = [text for at, text in enumerate(distinct) if parse_numbers(distinct.iloc[[at]]) is None]
    unclear = cells.isin(wrong).to_numpy()
    return unclear if parse_numbers(cells[~unclear]) is not None else (cells != "").to_numpy()


def _numbers(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    unclear = _unclear(cells)
    values = np.full(len(cells), np.nan)
    values[~unclear] = parse_numbers(cells[~unclear])
    return values, unclear | np.isinf(values)


def _quoted(cells: pd.Series) -> str:
    return listing(dict.fromkeys(f"line {row} has {text!r}" for row, text in cells.items()))


def _positive(log: Log, role: str, cells: pd.Series, found: Findings) -> np.ndarray:
    digits = cells.str.strip("xX× ") if role == "dilution" else cells
    digits.attrs = log.table.attrs
    values, unclear = _numbers(digits)
    if (wrong := unclear | (values <= 0)).any():
        found.problems.append(
            f"{log.name}: {cells.name} must be a positive number, but {_quoted(cells[wrong])}"
        )
    if role == "path_length" and not _unit(log, role) and (values >= 10).any():
        found.attention.append(
            f"{cells.name} in {log.name} is taken as cm. If it is in mm, say so in its heading."
        )
    return np.where(wrong, np.nan, values)


def _doc(log: Log, rows: pd.DataFrame, found: Findings) -> np.ndarray | None:
    """DOC in mg/L, or None if its unit is in doubt."""
    cells = rows[log.columns["doc"]]
    values, unclear = _numbers(cells)
    values[wrong := unclear | (values < 0)] = np.nan
    if not np.isfinite(values).any():
        return None
    units = [heading for heading in log.meanings if plain(heading) in ("docunit", "docunits")]
    if factor := _unit(log, "doc"):
        values *= factor
    elif units:
        factors = {text: unit_factor("doc", text) or np.nan for text in set(rows[units[0]])}
        wrong |= np.isfinite(values) & rows[units[0]].map(factors).isna().to_numpy()
        values *= rows[units[0]].map(factors).to_numpy(float)
    elif np.nanmedian(values) > _MOST_MG_PER_LITRE and cells.name not in log.declared:
        found.attention.append(
            f"{cells.name} in {log.name} has no unit and is high for mg/L, so it is not used. Put "
            'the unit in its heading, as in "DOC (mg/L)" or "DOC (uM)".'
        )
        return None
    else:
        found.notes.append(f"{cells.name} in {log.name} has no unit, and is taken as mg/L.")
    if wrong.any():
        found.attention.append(
            f"DOC is taken as unknown where {log.name} gives no number or unit: "
            f"{_quoted(cells[wrong])}."
        )
    return values


def _report_lookalikes(log: Log, found: Findings) -> None:
    """A column that was meant to count must not be passed over in silence."""
    used = log.columns.get("dilution")
    for heading in log.dilution_headings():
        if heading == used or (used and log.table[heading].equals(log.table[used])):
            continue
        beside = f", beside {used!r}" if used else ""
        found.problems.append(
            f"{log.name}: the column {heading!r} may give a dilution{beside}.\n"
            'If it does, call it "dilution", and have no other such column.\n'
            f'If not, add under [data]:  columns = {{ {_key(heading)} = "metadata" }}'
        )
    for heading, role in log.meanings.items():
        like = None if role else resembles(heading)
        if like and like != "dilution" and like not in log.columns:
            found.attention.append(
                f"The column {heading!r} in {log.name} is not used as {spoken(like)}, since its "
                "heading or unit is not known."
            )


def _key(heading: str) -> str:
    return json.dumps(heading, ensure_ascii=False)


def dilution_factors(
    values: np.ndarray, log_name: str, dilution_is: str | None, found: Findings
) -> np.ndarray:
    """Dilutions as factors, where 10 means diluted tenfold."""
    if dilution_is is None and (small := values[values < 1]).size:
        found.problems.append(
            f"{log_name}: a dilution of {small[0]:g} could mean diluted or concentrated "
            f"{1 / small[0]:.3g} times.\n"
            f"If diluted, as in drEEM, add {recipe_line('data', 'dilution_is', 'fraction')}\n"
            f"If concentrated, add {recipe_line('data', 'dilution_is', 'factor')}"
        )
    return 1 / values if dilution_is == "fraction" else values
