"""Save and load datasets and models as netCDF. Nothing in a file is ever run as code."""

import json
from os import PathLike
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import xarray as xr

from trilinea import __version__
from trilinea.errors import ReadError, TrilineaError
from trilinea.exchange.atomic import replacing
from trilinea.exchange.stored_models import dataset_to_parafac, parafac_to_dataset, plain
from trilinea.models import Parafac

FORMAT_VERSION = 1
_JSON = "json:"
_UNNAMED = "data"


def save(thing: xr.Dataset | xr.DataArray | Parafac, path: str | PathLike[str]) -> None:
    """Write a dataset, a labelled array or a fitted model. A failed write changes nothing."""
    if isinstance(thing, Parafac):
        kind, dataset = "Parafac", parafac_to_dataset(thing)
    elif isinstance(thing, xr.DataArray):
        kind = "DataArray" if thing.name else "unnamed DataArray"
        dataset = thing.to_dataset(name=thing.name or _UNNAMED)
    elif isinstance(thing, xr.Dataset):
        kind, dataset = "Dataset", thing
    else:
        raise TrilineaError(
            f"cannot save a {type(thing).__name__}; give a dataset or a fitted model, then the path"
        )
    stored = _translate(dataset, _escape_name, _escape_value)
    stored.attrs |= {
        "trilinea_format": FORMAT_VERSION,
        "trilinea_type": kind,
        "trilinea_version": __version__,
    }
    with replacing(path) as draft:
        try:
            stored.to_netcdf(draft, engine="h5netcdf")
        except (TypeError, ValueError) as error:
            raise TrilineaError(f"cannot save to {path}: {error}") from error


def load(path: str | PathLike[str]) -> Any:
    """Read what `save` wrote: a dataset, a labelled array or a fitted model."""
    try:
        stored = xr.load_dataset(path, engine="h5netcdf", decode_timedelta=False)
    except FileNotFoundError:
        raise ReadError(path, "there is no such file") from None
    except (OSError, ValueError, KeyError, RuntimeError):
        raise ReadError(path, "is damaged, or is not a netCDF file that Trilinea saved") from None
    version, kind, writer = (
        stored.attrs.pop(f"trilinea_{key}", None) for key in ("format", "type", "version")
    )
    if version is None:
        raise ReadError(path, "was not saved by Trilinea; open it with xarray.open_dataset")
    if version > FORMAT_VERSION:
        raise ReadError(
            path,
            f"has format version {version}, from Trilinea {writer}; this release reads up to "
            f"version {FORMAT_VERSION}. Upgrade Trilinea.",
        )
    dataset = _translate(stored, unquote, _unescape_value)
    if kind == "Parafac":
        return dataset_to_parafac(dataset)
    if kind == "Dataset":
        return dataset
    (array,) = dataset.data_vars.values()
    array.name = array.name if kind == "DataArray" else None
    return array


def _translate(dataset: xr.Dataset, name: Any, value: Any) -> xr.Dataset:
    """A copy with other names and attribute values, and with text as plain NumPy strings."""

    def attributes(holder: Any) -> dict[str, Any]:
        return {name(str(key)): value(item) for key, item in holder.attrs.items()}

    def variables(group: Any) -> dict[str, xr.Variable]:
        result = {}
        for key, variable in group.items():
            values = np.asarray(variable.values)
            if values.dtype.kind in "OT" and all(
                isinstance(v, str) or v != v or v is None for v in values.flat
            ):
                values = (
                    np.where([isinstance(v, str) for v in values.flat], values.ravel(), "")
                    .astype(str)
                    .reshape(values.shape)
                )
            dims = [name(str(dim)) for dim in variable.dims]
            result[name(str(key))] = xr.Variable(dims, values, attributes(variable))
        return result

    return xr.Dataset(variables(dataset.data_vars), variables(dataset.coords), attributes(dataset))


def _escape_name(name: str) -> str:
    """netCDF forbids "/" in a name, and lists coordinates with spaces between them."""
    return quote(name, safe="")


def _escape_value(value: Any) -> Any:
    if isinstance(value, str):
        native = bool(value) and not value.startswith(_JSON)
    else:
        native = isinstance(value, int | float | np.number) and not isinstance(value, bool)
        native |= (
            isinstance(value, np.ndarray)
            and value.ndim == 1
            and value.size > 1
            and value.dtype.kind in "if"
        )
    return value if native else _JSON + json.dumps(value, default=plain)


def _unescape_value(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(_JSON):
        return json.loads(value.removeprefix(_JSON))
    return value
