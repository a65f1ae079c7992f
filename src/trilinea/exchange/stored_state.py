"""Any listed estimator as a dataset: its arrays as variables, and the rest as a tree of values.

In the tree, an object is a dictionary with the key "@", which names its kind.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from trilinea.errors import TrilineaError
from trilinea.exchange.storable import MODULES, class_named, is_storable
from trilinea.exchange.stored_mcr import dataset_to_mcr, mcr_to_dataset
from trilinea.exchange.stored_models import dataset_to_parafac, parafac_to_dataset
from trilinea.mcr import MCR
from trilinea.models import Parafac

_KIND = "@"
# Models with a layout of their own, for people who read the file without Trilinea.
LAID_OUT: dict[type, tuple[Callable[[Any], xr.Dataset], Callable[[xr.Dataset], Any]]] = {
    Parafac: (parafac_to_dataset, dataset_to_parafac),
    MCR: (mcr_to_dataset, dataset_to_mcr),
}
_LAID_OUT_NAMES = {kind.__name__: kind for kind in LAID_OUT}


def state_to_dataset(model: Any) -> xr.Dataset:
    """All that `model` holds. Each array is named after its path, such as `factors_.0`."""
    if not _is_fitted(model):
        raise TrilineaError("this model has not been fitted, so there is nothing to save")
    arrays: dict[str, xr.Variable] = {}
    tree = _Flattener(arrays).tree(model, "")
    return xr.Dataset(arrays, attrs={"state": tree})


def dataset_to_state(dataset: xr.Dataset) -> Any:
    """The inverse of `state_to_dataset`."""
    return _grown(dataset.attrs["state"], dataset)


def _is_fitted(model: Any) -> bool:
    return not hasattr(model, "fit") or any(name.endswith("_") for name in vars(model))


class _Flattener:
    """Moves the arrays of a value into `arrays`."""

    def __init__(self, arrays: dict[str, xr.Variable]) -> None:
        self.arrays = arrays

    def tree(self, value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind != "O" and value.size and value.ndim:
            name = f"{path}~{len(self.arrays)}" if path in self.arrays else path
            self.arrays[name] = xr.Variable([f"{name}:{n}" for n in range(value.ndim)], value)
            return {_KIND: "array", "name": name}
        if isinstance(value, np.random.RandomState | np.random.Generator):
            return None  # a seed that is spent
        if type(value) in (list, tuple):
            return type(value)(self.tree(item, f"{path}.{n}") for n, item in enumerate(value))
        if (taken_apart := _parts(value)) is None:
            return value
        kind, parts = taken_apart
        places = {key: f"{path}.{key}".removeprefix(".") for key in parts}
        return {_KIND: kind, "parts": {key: self.tree(parts[key], places[key]) for key in parts}}


def _parts(value: Any) -> tuple[str, Mapping[Any, Any]] | None:
    """The kind of an object and the values that it is made of; None for a plain value."""
    if type(value) in LAID_OUT and _is_fitted(value):
        return type(value).__name__, {"fitted": LAID_OUT[type(value)][0](value)}
    if type(value) in LAID_OUT:
        return type(value).__name__, value.get_params(deep=False)
    if is_storable(value):
        return type(value).__name__, vars(value)
    match value:
        case xr.Dataset():
            variables = {name: value.variables[name] for name in value.data_vars}
            return "Dataset", {"data_vars": variables} | _labels(value)
        case xr.DataArray():
            return "DataArray", {"data": value.variable, "name": value.name} | _labels(value)
        case xr.Variable():
            return "Variable", {"dims": value.dims, "data": value.values, "attrs": value.attrs}
        case pd.DataFrame():
            cells = [column.to_numpy() for _, column in value.items()]
            return "DataFrame", {"cells": cells, "index": value.index, "columns": value.columns}
        case pd.Series():
            return "Series", {"data": value.to_numpy(), "index": value.index, "name": value.name}
        case pd.Index():
            levels = [value.get_level_values(n).to_numpy() for n in range(value.nlevels)]
            return "Index", {"levels": levels, "names": list(value.names)}
        case Mapping():
            return "dict", value
    return None


def _labels(value: xr.Dataset | xr.DataArray) -> dict[str, Any]:
    return {"coords": dict(value.coords.variables), "attrs": value.attrs}


def _table(cells: list[np.ndarray], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(cells)), index).set_axis(columns, axis=1)


def _index(levels: list[np.ndarray], names: list[Any]) -> pd.Index:
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    return pd.Index(levels[0], name=names[0])


_BUILDERS: dict[str, Callable[..., Any]] = {
    "Dataset": xr.Dataset,
    "DataArray": xr.DataArray,
    "Variable": xr.Variable,
    "DataFrame": _table,
    "Series": pd.Series,
    "Index": _index,
}


def _grown(node: Any, dataset: xr.Dataset) -> Any:
    if type(node) in (list, tuple):
        return type(node)(_grown(item, dataset) for item in node)
    if not isinstance(node, dict):
        return node
    kind = node[_KIND]
    if kind == "array":
        return dataset[node["name"]].values
    parts = {key: _grown(item, dataset) for key, item in node["parts"].items()}
    if kind == "dict":
        return parts
    if kind in _BUILDERS:
        return _BUILDERS[kind](**parts)
    if laid_out := _LAID_OUT_NAMES.get(kind):
        return LAID_OUT[laid_out][1](parts["fitted"]) if "fitted" in parts else laid_out(**parts)
    if kind not in MODULES:
        raise TrilineaError(f"holds a {kind}, which this release does not know. Upgrade Trilinea.")
    thing: Any = object.__new__(class_named(kind))
    vars(thing).update(parts)
    return thing
