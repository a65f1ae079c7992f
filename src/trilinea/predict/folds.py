"""Folds that do not flatter: samples that belong together stay together."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy import ndarray
from scipy.sparse import coo_array, csgraph
from sklearn.model_selection import StratifiedGroupKFold

from trilinea.data.duplicates import first_copy
from trilinea.data.metadata import group_labels, sample_table, user_table
from trilinea.data.replicates import find_replicates
from trilinea.errors import StudyError, TrilineaError
from trilinea.settings import listing

Scheme = Literal["auto", "stratified", "blocked"]
MIN_FOLDS = 3  # one to test on, one to tune on, and one to train on
_GROUP_HEADING = re.compile(
    r"(sampl(e|ing)[\W_]*)?(water|site|station|location|groups?|subject|parent)"
    r"([\W_]*(id|name|no|code))?",
    re.IGNORECASE,
)
_LEAST_SERIAL_CORRELATION = 0.3


@dataclass(frozen=True)
class Folds:
    """Each sample's fold and group, counted from 0, and how they were made."""

    fold: ndarray
    groups: ndarray
    description: str
    doubts: list[str]

    @property
    def count(self) -> int:
        """The number of folds."""
        return int(self.fold.max()) + 1


def find_groups(
    study: xr.Dataset, given: Any, labels: pd.DataFrame, least: int
) -> tuple[ndarray, str, list[str]]:
    """A group per sample, where the groups came from, and doubts about them.

    Replicates and exact copies always share a group. With `given` None, so do samples that share a
    column such as "water" or "site", or else the start of their names, provided that this leaves
    `least` groups, and two for each class in `labels`.
    """
    replicates = find_replicates(study)
    known = [replicates.groups, first_copy(study["eem"].values)]
    if given is not None:
        keys, source = _given_groups(study, given)
        return _joined(*known, keys), source, []
    finest, doubts = _joined(*known), list[str]()
    for keys, source in _candidates(study, labels):
        groups = _joined(finest, keys)
        if not 0 < groups.max() < finest.max():
            continue
        if groups.max() + 1 >= least and all(n > 1 for *_, n in _class_counts(labels, groups)):
            return groups, source, doubts
        if not any(np.array_equal(groups, _joined(finest, labels[name])) for name in labels):
            doubts.append(
                f"Grouping by {source} leaves too few groups, so the folds split them. The scores "
                "hold for further samples of the same groups, and may flatter for new ones."
            )
    has_groups = finest.max() + 1 < len(finest)
    return finest, (replicates.source or "identical EEMs") if has_groups else "", doubts


def _given_groups(study: xr.Dataset, given: Any) -> tuple[Sequence[Any], str]:
    table = sample_table(study)
    names = [given] if isinstance(given, str) else list(given)
    if len(names) == len(table) and not set(names) <= set(table):
        keys = given.reindex(table.index) if isinstance(given, pd.Series) else names
        return list(pd.Series(keys, dtype=object).fillna("")), "the groups given"
    if not names:
        return [""] * len(table), ""
    if not all(isinstance(name, str) for name in names):
        raise TrilineaError(f"got {len(names)} groups for {len(table)} samples")
    return list(group_labels(table, names)), f"the column {' and '.join(names)}"


def _candidates(study: xr.Dataset, labels: pd.DataFrame) -> Iterator[tuple[Sequence[str], str]]:
    table = user_table(study)
    for heading in map(str, table):
        if _GROUP_HEADING.fullmatch(heading) and heading not in labels:
            yield list(group_labels(table, [heading]).str.casefold()), f"the column {heading}"
    stems = table.index.str.extract(r"^(.*?[^\W\d_].*?)[ _]", expand=False).fillna("")
    yield list(stems), f"the start of the names ({listing(stems.unique().drop('', 'ignore'), 3)})"


def _joined(*labelings: Any) -> ndarray:
    """Groups in which samples meet if they share a label in any of `labelings`; "" is no label."""
    count, links = len(labelings[0]), []
    for labels in labelings:
        codes = pd.factorize(pd.Series(list(labels), dtype=object).replace("", None))[0]
        marked = np.flatnonzero(codes >= 0)
        links.append(
            [marked, marked[np.unique(codes[marked], return_index=True)[1]][codes[marked]]]
        )
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (count, count))
    return pd.factorize(csgraph.connected_components(graph, directed=False)[1])[0]


def _class_counts(labels: pd.DataFrame, parts: ndarray) -> Iterator[tuple[str, str, int]]:
    """For each class of each label, in how many groups or folds it occurs."""
    for name, column in labels.items():
        counts = pd.Series(parts).groupby(column.to_numpy()).nunique().drop("", errors="ignore")
        yield from ((str(name), str(label), count) for label, count in counts.items())


def make_folds(
    study: xr.Dataset, targets: pd.DataFrame, count: int, scheme: Scheme, given: Any, seed: int
) -> Folds:
    """Deal whole groups into `count` folds, with the classes spread evenly."""
    labels = targets.select_dtypes(exclude="number")
    groups, source, doubts = find_groups(study, given, labels, count)
    unit = "groups" if groups.max() + 1 < len(groups) else "samples"
    if groups.max() + 1 < count:
        raise TrilineaError(
            f"{count} folds need at least {count} independent {unit}, and there are "
            f"{groups.max() + 1}; the fewest folds are {MIN_FOLDS}"
        )
    doubts += _small_classes(labels, groups, count, unit)
    drifting = _serially_correlated(targets, groups) if scheme != "blocked" else None
    if scheme == "blocked" or (drifting and scheme == "auto"):
        fold, text = _blocks(labels, groups, count), f"{count} blocks of consecutive samples"
        text += f", as neighbours are alike in {drifting}" if drifting else ""
    else:
        fold, text = _dealt(labels, groups, count, seed), f"{count} random folds"
        text += ", stratified by class" if labels.shape[1] else ""
        if drifting:
            doubts.append(
                f"Neighbouring samples are alike in {drifting}, so random folds may flatter."
            )
    if len(np.unique(fold)) < count:
        raise TrilineaError(f"the groups are too few or too uneven for {count} folds; use fewer")
    if unit == "groups":
        text += f". Each of {groups.max() + 1} groups, from {source or 'replicates'}, stays whole"
    else:
        text += ". Every sample counts as independent"
    known = targets.notna() & (targets != "")
    for name, _, n in _class_counts(known.replace({True: "known", False: ""}), fold):
        if n < MIN_FOLDS:
            raise TrilineaError(
                f"{name} is known in too few samples, which fall in {n} of the folds"
            )
    doubts += [
        f"The class {label!r} of {name} lies in one fold, where no model can know it."
        for name, label, n in _class_counts(labels, fold)
        if n == 1
    ]
    return Folds(fold, groups, text + ".", doubts)


def _small_classes(labels: pd.DataFrame, groups: ndarray, count: int, unit: str) -> list[str]:
    lone: dict[str, list[str]] = {}
    few: dict[str, list[str]] = {}
    for name, label, n in _class_counts(labels, groups):
        if n == 1:
            lone.setdefault(name, []).append(label)
        elif n < count:
            few.setdefault(name, []).append(f"{label} ({n})")
    if lone:
        raise StudyError(
            [
                f"{name}: these classes are too small for the folds, with one independent "
                f"{unit[:-1]} each, so they cannot be both learnt and tested: {listing(classes)}.\n"
                "Merge them with others, empty their cells, or exclude those samples."
                for name, classes in lone.items()
            ]
        )
    return [
        f"{name}: these classes have fewer independent {unit} than there are folds, so their "
        f"scores are rough: {listing(classes)}."
        for name, classes in few.items()
    ]


def _serially_correlated(targets: pd.DataFrame, groups: ndarray) -> str | None:
    """A quantity in which each group resembles the one before it, as in a time series."""
    means = targets.select_dtypes("number").groupby(groups).mean()
    for name, column in means.items():
        values = (column - column.mean()).dropna().to_numpy()
        bar = max(_LEAST_SERIAL_CORRELATION, 3 / np.sqrt(max(len(values), 1)))
        if values[1:] @ values[:-1] > bar * (values @ values):
            return str(name)
    return None


def _strata(labels: pd.DataFrame) -> ndarray:
    return np.zeros(len(labels), int) if labels.empty else labels.groupby([*labels]).ngroup().values


def _dealt(labels: pd.DataFrame, groups: ndarray, count: int, seed: int) -> ndarray:
    strata, fold = _strata(labels), np.empty(len(groups), int)
    if np.bincount(strata).max() < count:  # which scikit-learn refuses
        return _blocks(labels, groups, count)
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # ours says more
        for number, (_, test) in enumerate(splitter.split(groups, strata, groups)):
            fold[test] = number
    return fold


def _blocks(labels: pd.DataFrame, groups: ndarray, count: int) -> ndarray:
    """Runs of consecutive groups, within each class of the first label."""
    firsts = np.unique(groups, return_index=True)[1]
    strata, fold, dealt = _strata(labels.iloc[:, :1])[firsts], np.empty(len(firsts), int), 0
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        # Each class starts where the last stopped, so that small ones do not crowd the first folds.
        fold[members] = np.sort((dealt + np.arange(len(members))) % count)
        dealt += len(members)
    return fold[groups]
