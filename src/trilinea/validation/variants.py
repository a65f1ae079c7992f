"""How much a model owes to choices that could have gone otherwise."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from trilinea import parallel
from trilinea.data.history import step_record
from trilinea.diagnostics.congruence import match_components, paired_congruence
from trilinea.eem import correct
from trilinea.errors import TrilineaError
from trilinea.models import Parafac
from trilinea.models.samples import Samples
from trilinea.validation.refitting import Grouping, fitted_on, like

_SCATTER_CHANGES = {"narrower scatter bands": 0.7, "wider scatter bands": 1.3}


def sensitivity(study: Any, model: Parafac, *, replicates: Grouping = None) -> pd.DataFrame:
    """Refit with other scatter widths, without normalisation, and without the flagged samples.

    Give the raw study: scatter widths can only vary while the scatter is still in the data.

    Returns
    -------
    By variant and component: the Tucker congruence with `model` in each mode, how far each peak
    moved, and `fmax_change`, the median change of Fmax in per cent.
    """
    if not hasattr(model, "factors_"):
        raise TrilineaError("sensitivity needs a fitted model")
    raw = (
        isinstance(study, xr.Dataset)
        and bool(model.corrections)
        and not step_record(study, "correct")
    )
    data = correct(study, **model.corrections) if raw else study
    model, samples = fitted_on(data, model, replicates)
    variants = list(_variants(study if raw else None, data, model, samples, replicates))
    tables = {}
    for done, (name, prepare) in enumerate(variants):
        parallel.announce("Sensitivity", done, len(variants))
        other = like(model, init=model.factors_, robust=False).fit_samples(prepare())
        tables[name] = _differences(model, other)
    parallel.announce("Sensitivity", len(variants), len(variants))
    return pd.concat(tables, names=["variant"]) if tables else pd.DataFrame()


def _variants(
    raw: xr.Dataset | None, data: Any, model: Parafac, samples: Samples, replicates: Grouping
) -> Iterator[tuple[str, Any]]:
    """Each variant's name, and a function that prepares its data, so that one is held at a time."""
    bands = model.corrections.get("scatter")
    if raw is not None and bands:
        for name, factor in _SCATTER_CHANGES.items():
            scaled = {
                band: {
                    key: value * factor if isinstance(value, int | float) else value
                    for key, value in given.items()
                }
                for band, given in bands.items()
            }
            settings = model.corrections | {"scatter": scaled}
            yield (
                name,
                lambda s=settings: Samples.of(
                    correct(raw, **s), model.normalize, None, replicates
                ).only(samples.chosen),
            )
    if model.normalization_:
        yield (
            "no normalisation",
            lambda: Samples.of(data, False, None, replicates).only(samples.chosen),
        )
    flagged = model.samples_["flagged"].to_numpy()[samples.chosen]
    if flagged.any() and not flagged.all():
        yield "without flagged samples", lambda: samples.only(samples.chosen[~flagged])


def _differences(model: Parafac, other: Parafac) -> pd.DataFrame:
    order = match_components(model.factors_[1:], other.factors_[1:])
    spectra = [factor[:, order] for factor in other.factors_[1:]]
    dims = list(model.loadings_)
    columns = dict(zip(dims, paired_congruence(model.factors_[1:], spectra), strict=True))
    for dim, before, after in zip(dims, model.factors_[1:], spectra, strict=True):
        if (axis := model.axes_[dim].values).dtype.kind in "if":
            columns[f"{dim}_shift"] = axis[after.argmax(axis=0)] - axis[before.argmax(axis=0)]
    before, after = model.fmax_.values[model.fitted_], other.fmax_.values[model.fitted_][:, order]
    change = pd.DataFrame(100 * np.abs(after - before) / np.where(before > 0, before, np.nan))
    columns["fmax_change"] = change.median().to_numpy()
    return pd.DataFrame(columns, pd.Index(model.get_feature_names_out(), name="component"))
