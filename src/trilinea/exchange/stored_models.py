"""Fitted models as datasets. The names here are part of the file format."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from trilinea.diagnostics.influence import Limits
from trilinea.errors import TrilineaError
from trilinea.models import Parafac
from trilinea.models.fitting import engine_for

_SCALARS = (
    "sse",
    "explained",
    "core_consistency",
    "n_iter",
    "converged",
    "n_converged",
    "n_best",
    "faults",
    "normalization",
    "history",
)
_STATISTIC = "sample_"


def plain(value: Any) -> Any:
    """What JSON should write for a value that it does not know."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TrilineaError(f"cannot save a value of type {type(value).__name__}")


def parafac_to_dataset(model: Parafac) -> xr.Dataset:
    """All that a fitted model holds, under names that make sense without Trilinea."""
    if not hasattr(model, "factors_"):
        raise TrilineaError("this model has not been fitted, so there is nothing to save")
    first, *others = model.axes_
    dataset = xr.Dataset(
        {"fmax": model.fmax_} | {f"{d}_loadings": v for d, v in model.loadings_.items()}
    )
    dataset["scores"] = (first, "component"), model.factors_[0]
    dataset["observed_cells"] = others, model.mask_
    dataset["sample_scale"] = first, model.scales_
    for column in model.samples_:
        dataset[f"{_STATISTIC}{column}"] = first, model.samples_[column].tolist()

    parameters = model.get_params(deep=False)
    if not isinstance(model.random_state, int | np.integer):
        parameters["random_state"] = None
    if not isinstance(model.init, str):
        parameters["init"] = [np.asarray(f) for f in getattr(model.init, "factors_", model.init)]
    # JSON keys are text, so modes go by name.
    shell = xr.DataArray(
        np.broadcast_to(0.0, [len(f) for f in model.factors_]), model.axes_, list(model.axes_)
    )
    engine = engine_for(model, shell)
    if model.fixed:
        parameters["fixed"] = {shell.dims[mode]: values for mode, values in engine.fixed.items()}
    if isinstance(model.constraints, dict):
        parameters["constraints"] = [constraint.name for constraint in engine.constraints]
    described = {
        "modes": list(model.axes_),
        "parameters": parameters,
        "limits": asdict(model.limits_),
    }
    return dataset.assign_attrs(described | {name: getattr(model, f"{name}_") for name in _SCALARS})


def dataset_to_parafac(dataset: xr.Dataset) -> Parafac:
    """The inverse of `parafac_to_dataset`."""
    model = Parafac(**dataset.attrs["parameters"])
    for name in _SCALARS:
        value = dataset.attrs[name]
        setattr(model, f"{name}_", value.item() if isinstance(value, np.generic) else value)
    first, *others = modes = dataset.attrs["modes"]
    model.axes_ = {dim: dataset[dim].variable.to_base_variable() for dim in modes}
    model.factors_ = [
        dataset[name].values for name in ["scores", *(f"{d}_loadings" for d in others)]
    ]
    model.fmax_ = dataset["fmax"]
    model.mask_ = dataset["observed_cells"].values
    model.limits_ = Limits(**dataset.attrs["limits"])
    columns = {
        str(name).removeprefix(_STATISTIC): variable.values
        for name, variable in dataset.data_vars.items()
        if str(name).startswith(_STATISTIC) and variable.dims == (first,)
    }
    model.scales_ = columns.pop("scale")
    model.samples_ = pd.DataFrame(columns, dataset.indexes[first])
    model.fitted_ = columns["status"] == "fitted"
    return model
