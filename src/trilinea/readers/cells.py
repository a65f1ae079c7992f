"""What the text of a cell means: a number, a gap, a wavelength or a name."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "-nan", "null", "none"}
    | {"inf", "+inf", "-inf", "#n/a", "#na", "#nv", "#num!", "#div/0!", "#value!", "#ref!"}
)
SHORTEST_NM, LONGEST_NM = 150, 3500

EXCITATION = re.compile(
    r"(?<![a-z])(?:exc?(?![a-z])|excit|eccit|anreg)|励起|激发|激發|возбужд", re.IGNORECASE
)
EMISSION = re.compile(
    r"(?<![a-z])(?:em(?![a-z])|[eé]mis)|蛍光|発光|发射|發射|регистрац|эмисс|испуск", re.IGNORECASE
)
_WAVELENGTH_LABEL = re.compile(
    r"(?:x|λ|(?:λ[ _]?)?(?:exc?|excitation|em|emission))?[\s_=:.]*(\d+(?:[.,]\d+)?)\s*(?:nm)?",
    re.IGNORECASE,
)


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}' \u00a0\u202f’]\d{{3}})+)"  # noqa: RUF001
    return re.compile(rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+−]?\d+)?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−", ".-", f"{other}' \u00a0\u202f\u2019")
    for mark, other in (".,", ",.")
}


class UnclearCell(Exception):
    """A cell that is no number or, if `ambiguous`, could be two different numbers."""

    def __init__(self, position: int, *, ambiguous: bool) -> None:
        self.position = position
        self.ambiguous = ambiguous


def _readings(cell: str) -> dict[str, float]:
    """The value of a cell under each decimal mark that it can be read with."""
    return {
        mark: float(cell.translate(_TO_PYTHON[mark]))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(cell)
    }


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in _SPELLINGS.values())


def is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)


def to_floats(cells: Sequence[str], decimal: str | None, *, likely: str | None) -> np.ndarray:
    """Stripped cells as floats, with NaN for gaps.

    Unless `decimal` is given, a cell such as ``1,234`` follows the cells that can be read in
    only one way or, if there are none, the `likely` mark.
    """
    joined = "\n".join(cells)
    # Most files need no more than this check that every comma, if any, is a decimal one.
    has_points, has_commas = "." in joined, "," in joined
    if has_commas and not has_points and decimal != ".":
        plain = "," in (decimal, likely) or bool(re.search(r"(?<!\d)0,|\d{4},|,\d{4}", joined))
    else:
        plain = not has_commas and decimal != ","
    if plain and "_" not in joined:  # Python would read 1_000 as a number.
        with suppress(ValueError):
            return np.array([float(cell or "nan") for cell in joined.replace(",", ".").split("\n")])
    return _to_floats_with_care(cells, decimal, likely)


def _to_floats_with_care(
    cells: Sequence[str], decimal: str | None, likely: str | None
) -> np.ndarray:
    readings = {cell: _readings(cell) for cell in set(cells)}
    proven = {mark for found in readings.values() if len(found) == 1 for mark in found}
    if not proven and not any("," in cell for cell in readings):
        proven = {"."}
    elif not proven and likely:
        proven = {likely}
    mark = decimal or (proven.pop() if len(proven) == 1 else "")
    values = np.full(len(cells), np.nan)
    for position, cell in enumerate(cells):
        found = readings[cell]
        if mark in found:
            values[position] = found[mark]
        elif len(set(found.values())) == 1 and not decimal:
            values[position] = next(iter(found.values()))
        elif cell.lower() not in MISSING:
            raise UnclearCell(position, ambiguous=len(found) == 2)
    return values


def parse_numbers(column: pd.Series) -> pd.Series | None:
    """A column of text as floats, or None if any of its cells is not a number.

    Empty cells and marks such as ``NA`` give NaN. Decimal commas are understood. A column whose
    commas could all be thousands separators too (``1,250``) gives None, unless it comes from a
    table that `read_table` found to be separated by semicolons.
    """
    cells = ["" if pd.isna(cell) else str(cell).strip() for cell in column]
    try:
        values = _to_floats_with_care(cells, None, column.attrs.get("decimal"))
    except UnclearCell:
        return None
    return pd.Series(values, index=column.index, name=column.name)


def wavelength(label: str) -> float:
    """The wavelength in a label such as ``240``, ``240,5 nm`` or ``Ex 240``, else NaN."""
    try:
        value = float(label) if "_" not in label else math.nan
    except ValueError:
        value = math.nan
    if math.isnan(value) and (match := _WAVELENGTH_LABEL.fullmatch(label)):
        value = float(match[1].replace(",", "."))
    return value if SHORTEST_NM <= value <= LONGEST_NM else math.nan


def axes_named(text: str) -> list[str]:
    """Which of "excitation" and "emission" a text names, in the order that it names them."""
    found = {"excitation": EXCITATION.search(text), "emission": EMISSION.search(text)}
    places = {axis: match.start() for axis, match in found.items() if match}
    return sorted(places, key=places.__getitem__)


def numbered_repeats(names: Iterable[str]) -> list[str]:
    """The names, with `` (2)``, `` (3)`` and so on after those that came before."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique
