"""New samples: putting them on a model's axes, and judging how well it describes them."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy import ndarray

from trilinea.data.axes import locate
from trilinea.data.history import left_out
from trilinea.diagnostics.influence import Limits
from trilinea.errors import TrilineaError, TrilineaWarning
from trilinea.models.samples import as_labelled
from trilinea.settings import listing


def peak_heights(spectra: Sequence[ndarray]) -> ndarray:
    """What turns each component's score into its Fmax."""
    return np.prod([spectrum.max(axis=0) for spectrum in spectra], axis=0)


def statistics(
    limits: Limits, known: ndarray, shapes: ndarray, sizes: ndarray, residuals: ndarray, in_fit: Any
) -> dict[str, ndarray]:
    """Residual and leverage against their limits.

    `known` are the normalised scores of the fitted samples, and `shapes` those to be judged.
    """
    # The triangular factor stands in for all the known scores.
    levers = np.sum((shapes @ np.linalg.pinv(np.linalg.qr(known, "r"))) ** 2, axis=1)
    # A new sample gets the leverage that it would have if it joined the fit.
    levers = np.where(in_fit, levers, levers / (1 + levers))
    residual_limits = limits.residual(sizes)
    # With few samples, no leverage is out of the ordinary.
    by_leverage = levers / limits.leverage if limits.leverage < 1 else 0
    return {
        "size": sizes,
        "residual": residuals,
        "residual_limit": residual_limits,
        "leverage": levers,
        "leverage_limit": np.full(len(levers), min(limits.leverage, 1.0)),
        "severity": np.maximum(residuals / residual_limits, by_leverage),
    }


def conform(
    data: Any, axes: Mapping[str, xr.Variable], corrections: dict[str, Any]
) -> xr.DataArray:
    """New data on a model's axes. A raw study gets the corrections that the model's had."""
    first, *dims = axes
    if isinstance(data, xr.DataArray) and set(data.dims) == set(dims):
        data = data.expand_dims(first)
    labelled, study = as_labelled(data, corrections)
    if study is not None and (lost := left_out(study)[len(left_out(data)) :]):
        names = listing(f"{item['sample']} ({item['reason']})" for item in lost)
        warnings.warn(f"Left out, and so not scored: {names}.", TrilineaWarning, stacklevel=3)
    if isinstance(data, xr.DataArray | xr.Dataset) and set(labelled.dims[1:]) == set(dims):
        labelled = labelled.transpose(..., *dims)
        for dim in dims:
            labelled = _on_axis(labelled, dim, axes[dim].values)
    shape = tuple(axes[dim].size for dim in dims)
    if labelled.shape[1:] != shape:
        raise TrilineaError(
            f"the model is of samples of shape {shape}, but these have {labelled.shape[1:]}"
        )
    return labelled


def _on_axis(labelled: xr.DataArray, dim: str, wanted: ndarray) -> xr.DataArray:
    if np.array_equal(labelled[dim].values, wanted):
        return labelled
    labelled = labelled.sortby(dim)
    own = labelled[dim].values
    if own.dtype.kind in "if":
        found = locate(wanted, own)
    else:
        found = np.array([own.tolist().index(label) if label in own else -1 for label in wanted])
    if (found < 0).any():
        raise TrilineaError(
            f"the new samples lack the model's {dim} {listing(wanted[found < 0].tolist(), 4)}; "
            "put them on the model's grid first"
        )
    return labelled.isel({dim: found})
