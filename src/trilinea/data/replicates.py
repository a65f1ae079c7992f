"""Which samples are replicates of one another."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import coo_array, csgraph

from trilinea.data.metadata import as_labels, group_labels, sample_table, user_table

_REPLICATE_COLUMN = re.compile(
    r"rep(licates?)?[\W_]*(group|id|no|nr|num|number)?\W*", re.IGNORECASE
)
_COUNT = r"(?i)(r|rep|replicate)?\W*\d+|[a-z]"
_MAX_DESCRIPTORS = 12


class Replicates(NamedTuple):
    """A group number per sample, in order of appearance, and where the groups came from."""

    groups: np.ndarray
    source: str | None

    def describe(self) -> str:
        """A sentence for the report."""
        count = len(np.unique(self.groups))
        if self.source is None or count == len(self.groups):
            return "No replicates were found, so every sample counts as independent."
        return f"The {len(self.groups)} samples form {count} replicate groups, from {self.source}."


def find_replicates(
    data: xr.Dataset | xr.DataArray, columns: str | Sequence[str] | None = None
) -> Replicates:
    """Group samples by `columns`, or else by a replicate column or the instrument's naming.

    An empty list of columns says that there are no replicates.
    """
    if columns is None and "replicate_set" in data.coords:
        known = data["replicate_set"]
        return Replicates(pd.factorize(known.values)[0], known.attrs.get("source") or None)
    table = sample_table(data)
    columns = [columns] if isinstance(columns, str) else columns
    if columns is None:
        columns = _replicate_columns(user_table(data))
        if not columns and "measurement_of" in table:
            return Replicates(_numbered(table["measurement_of"]), "the samples' names")
    if not columns:
        return Replicates(np.arange(len(table)), None)
    source = f"the column{'s' * (len(columns) > 1)} {' and '.join(columns)}"
    return Replicates(_numbered(group_labels(table, columns)), source)


def with_replicates(study: xr.Dataset, columns: str | Sequence[str] | None = None) -> xr.Dataset:
    """`study` with its replicate groups settled, for every later step to use."""
    groups, source = find_replicates(study, columns)
    return study.assign_coords(replicate_set=("sample", groups, {"source": source or ""}))


def unused_column(data: xr.Dataset) -> str | None:
    """A column that counts replicates, if nothing tells what they are replicates of."""
    if len(set(find_replicates(data).groups)) == data.sizes["sample"]:
        for name, column in user_table(data).items():
            if _REPLICATE_COLUMN.fullmatch(str(name)) and 1 < column.nunique() < len(column):
                return str(name)
    return None


def joined(*labelings: Any) -> np.ndarray:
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


def _numbered(labels: pd.Series) -> np.ndarray:
    keys = [label or position for position, label in enumerate(labels)]
    return pd.factorize(np.array(keys, object))[0]


def _replicate_columns(table: pd.DataFrame) -> list[str]:
    """A replicate column either names the groups, or counts 1, 2, 3 within groups.

    In the second case, the groups are the coarsest that other columns offer in which no count
    repeats. Too coarse a grouping only makes validation stricter.
    """
    labels = table.apply(as_labels)
    for name in map(str, labels.columns):
        if not _REPLICATE_COLUMN.fullmatch(name):
            continue
        counts = labels[name][labels[name] != ""].value_counts()
        if counts.empty or (len(counts) == 1 and "group" not in name.lower()):
            continue
        distinct = labels.drop(columns=name).nunique()
        descriptors = distinct[(distinct > 1) & (distinct < len(labels))].sort_values().index
        marked = labels[labels[name] != ""]
        options = [
            [str(column) for column in chosen]
            for size in (1, 2, 3)
            for chosen in combinations(descriptors[:_MAX_DESCRIPTORS], size)
            if not marked.duplicated([*chosen, name]).any()
            and marked.duplicated(list(chosen)).any()
        ]
        # Labels that are no counts, or that come in runs as counts never do, name the groups.
        runs = (marked[name] != marked[name].shift()).sum()
        named = (
            not marked[name].str.fullmatch(_COUNT).all()
            or runs == len(counts)
            or len(counts) > counts.max()
        )
        if "group" in name.lower() or (named and counts.max() > 1 and not options):
            return [name]
        if options:
            return min(options, key=lambda chosen: len(labels.drop_duplicates(chosen)))
    return []
