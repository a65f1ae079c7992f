"""A fitted MCR model as a dataset. The names here are part of the file format."""

import pandas as pd
import xarray as xr

from trilinea.errors import TrilineaError
from trilinea.mcr import MCR
from trilinea.mcr.runs import Axis

_SCALARS = (
    "sse",
    "noise",
    "lack_of_fit",
    "run_lack_of_fit",
    "explained",
    "n_iter",
    "converged",
    "faults",
    "run_names",
)
_TABLES = ("rates", "calibration")
_MODES = {"row": "concentration_errors", "channel": "spectrum_errors"}


def mcr_to_dataset(model: MCR) -> xr.Dataset:
    """All that a fitted model holds, under names that make sense without Trilinea."""
    if not hasattr(model, "spectra_"):
        raise TrilineaError("this model has not been fitted, so there is nothing to save")
    dataset = xr.Dataset(
        {
            "concentrations": (("row", "component"), model.concentrations_),
            "spectra": (("component", "channel"), model.spectra_),
        },
        {"component": model.names_},
    )
    modes = zip(_MODES.items(), model.axes_, model.profile_errors_, strict=True)
    for (dim, name), axis, errors in modes:
        dataset[name] = ("component", dim), errors
        dataset.coords[dim] = dim, axis.values, {"label": axis.name, "edges": axis.edges}

    parameters = model.get_params(deep=False)
    if not pd.api.types.is_integer(model.random_state):
        parameters["random_state"] = None
    parameters["init"] = getattr(model.init, "spectra_", model.init)
    dataset.attrs = {name: getattr(model, f"{name}_") for name in _SCALARS}
    for name in _TABLES:
        if (table := getattr(model, f"{name}_")) is not None:
            dataset.attrs[name] = table.reset_index().to_dict("list")
    return dataset.assign_attrs(parameters=parameters)


def dataset_to_mcr(dataset: xr.Dataset) -> MCR:
    """The inverse of `mcr_to_dataset`."""
    model = MCR(**dataset.attrs["parameters"])
    for name in _SCALARS:
        setattr(model, f"{name}_", dataset.attrs[name])
    for name in _TABLES:
        columns = dataset.attrs.get(name)
        setattr(model, f"{name}_", columns and pd.DataFrame(columns).set_index(next(iter(columns))))
    model.concentrations_ = dataset["concentrations"].values
    model.spectra_ = dataset["spectra"].values
    model.names_ = dataset["component"].values.tolist()
    model.n_features_in_ = dataset.sizes["channel"]
    rows, channels = (Axis(x.label, x.values, x.edges) for x in map(dataset.__getitem__, _MODES))
    model.axes_ = rows, channels
    model.profile_errors_ = [dataset[name].values for name in _MODES.values()]
    return model
