"""Columns of a metadata table, as people fill them in, to targets."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from trilinea.data.metadata import as_labels, find_column
from trilinea.errors import StudyError, TrilineaError
from trilinea.readers import parse_numbers
from trilinea.settings import listing, recipe_line

BelowLimit = Literal["half", "zero", "missing"]
_NUMBER = r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?"
_BELOW = r"(?:<=?|≤)\s*(.*)"
_NOT_DETECTED = r"n\.? ?d\.?|b\.?d\.?l\.?|b?lo[dq]|not? ?detect(?:ed)?|non-?detect"
_NOT_GIVEN = r"(?:n\.?/?a\.?|nan|-+|\?)?"


def target_table(
    table: pd.DataFrame,
    names: Sequence[str],
    classes: Collection[str] = (),
    below_limit: BelowLimit | None = None,
) -> pd.DataFrame:
    """The named columns: quantities as numbers, and labels as text with "" for unknown.

    A column is a label if it is in `classes`, is mostly text, or holds only 0 and 1.
    """
    columns, problems = {}, []
    labels = {name.casefold() for name in classes}
    for name in names:
        try:
            heading = find_column(table, name)
            columns[heading] = _target(table[heading], name.casefold() in labels, below_limit)
        except TrilineaError as error:
            problems.append(str(error))
    if problems:
        raise StudyError(problems)
    return pd.DataFrame(columns)


def with_flag(targets: pd.DataFrame, name: str) -> pd.DataFrame:
    """Add a label that is "yes" where any quantity is above zero."""
    quantities = targets.select_dtypes("number")
    if quantities.shape[1] == 0 or name in targets:
        raise TrilineaError(f"the flag {name!r} needs a name of its own, and quantities to go by")
    unknown = np.where(quantities.isna().any(axis=1), "", "no")
    return targets.assign(**{name: np.where((quantities > 0).any(axis=1), "yes", unknown)})


def rows_where(table: pd.DataFrame, wanted: Mapping[str, Any]) -> np.ndarray:
    """Which rows have one of the wanted values, in any letter case, in each of these columns."""
    chosen = np.ones(len(table), bool)
    for name, values in wanted.items():
        cells = as_labels(table[find_column(table, name)].astype(object))
        texts = as_labels(pd.Series(np.atleast_1d(values).tolist(), dtype=object))
        matching = cells.map(_key).isin(texts.map(_key)).to_numpy()
        if not matching.any():
            raise TrilineaError(
                f"no sample has {name} = {listing(texts)}; its values are {listing(cells.unique())}"
            )
        chosen &= matching
    return chosen


def as_classes(column: pd.Series) -> pd.Series:
    """Labels as text. Spellings that differ only in case or spaces take the commonest one."""
    cells = as_labels(column.astype(object)).astype(str).str.strip()
    usual: dict[str, str] = {}
    for text in cells.value_counts().index:
        usual.setdefault(_key(text), text)
    return cells.map(lambda text: usual[_key(text)])


def _key(text: str) -> str:
    return " ".join(text.casefold().split())


def _target(column: pd.Series, is_label: bool, below_limit: BelowLimit | None) -> pd.Series:
    is_label = is_label or isinstance(column.dtype, pd.CategoricalDtype)
    if not is_label and column.dtype.kind not in "fiu":
        quantity = _quantity(as_labels(column.astype(object)).astype(str).str.strip(), below_limit)
        is_label, column = quantity is None, column if quantity is None else quantity
    if is_label or set(column.dropna()) == {0, 1}:
        column = as_classes(column)
    known = column[column != ""].dropna()
    if known.nunique() < 2:
        what = f"is {known.iloc[0]} in every sample" if len(known) else "is empty"
        raise TrilineaError(f"{column.name} {what}, so there is nothing to predict")
    return column


def _quantity(cells: pd.Series, below_limit: BelowLimit | None) -> pd.Series | None:
    """A column of text as numbers; None if it is a label."""
    cells = cells.mask(cells.str.fullmatch(_NOT_GIVEN, case=False), "")
    limits = cells.str.extract(f"^{_BELOW}$")[0]
    below = limits.notna() | cells.str.fullmatch(_NOT_DETECTED, case=False)
    # A unit may follow after a space. "3B" is a name.
    numeric = cells.str.fullmatch(rf"[>≥~]?\s*{_NUMBER}(?:\s.*|%)?")
    if not numeric.any() or (numeric | below).sum() <= (cells != "").sum() / 2:
        return None
    limits = limits.where(limits.str.fullmatch(_NUMBER, na=False), "")
    values = parse_numbers(cells.mask(below, limits))
    if values is None:
        odd = cells[~below & ~cells.str.fullmatch(f"(?:{_NUMBER})?")]
        cause = _examples(odd) if len(odd) else "its commas may be decimal or thousands marks"
        raise TrilineaError(
            f"{cells.name} holds numbers, but {cause}. Give plain numbers, or leave a cell empty.\n"
            f"If it is a label, add {recipe_line('targets', 'classes', [cells.name])}"
        )
    if not below.any():
        return values
    if below_limit is None:
        raise TrilineaError(
            f"{cells.name} has values below a detection limit: {_examples(cells[below])}.\n"
            f"To use half the limit, add {recipe_line('targets', 'below_limit', 'half')}\n"
            'For zero, write "zero"; to treat them as not measured, "missing".'
        )
    if below_limit != "half":
        return values.mask(below, 0.0 if below_limit == "zero" else np.nan)
    if values[below].isna().all():
        raise TrilineaError(
            f"{cells.name} states no limit to take half of: {_examples(cells[below])}. Write "
            'such cells as <0.5, or set below_limit to "zero" or "missing".'
        )
    return values.mask(below, values[below].fillna(values[below].min()) / 2)


def _examples(cells: pd.Series) -> str:
    return listing((f"{sample} has {text!r}" for sample, text in cells.items()), 4)


def likely_targets(table: pd.DataFrame) -> list[str]:
    """The columns whose headings call them concentrations."""
    pattern = re.compile(r"conc(?!.*units?$)", re.IGNORECASE)
    return [str(heading) for heading in table if pattern.match(str(heading))]
