"""Cross-validation of the regressions."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy import ndarray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from trilinea import parallel
from trilinea.errors import TrilineaError, TrilineaWarning
from trilinea.limits import check_count
from trilinea.multiway import blocks, inputs
from trilinea.multiway.multiblock import Multiblock
from trilinea.multiway.npls import PartialLeastSquares

_ONE_OUT_UP_TO = 20
_FOLDS = 10


@dataclass(frozen=True)
class CrossValidation:
    """What `cross_validate` found. A two-step regression has one count of components only.

    Attributes
    ----------
    rmse, q2 : a row per count of components, and a column per response. Q2 is 1 less the squared
        error over the responses' own sum of squares about their mean.
    n_components : the fewest whose error is within a standard error of the lowest.
    predicted : n_components x sample x response, each by a fit that did not see the sample.
    observed : sample x response.
    folds : the fold of each sample.
    """

    rmse: pd.DataFrame
    q2: pd.DataFrame
    n_components: int
    predicted: xr.DataArray
    observed: xr.DataArray
    folds: ndarray


def make_folds(count: int, folds: int | None = None, groups: Any = None) -> ndarray:
    """Each sample's fold. Folds are runs of consecutive groups, as neighbours tend to be alike."""
    codes = (
        np.arange(count)
        if groups is None
        else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    )
    if len(codes) != count:
        raise TrilineaError(
            f"groups needs a label for each of the {count} samples, got {len(codes)}"
        )
    if (most := int(codes.max()) + 1) < 3:
        raise TrilineaError(f"cross-validation needs three or more samples or groups, got {most}")
    usual = most if most <= _ONE_OUT_UP_TO else _FOLDS
    return codes * (usual if folds is None else check_count("folds", folds, most, 2)) // most


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    folds: int | None = None,
    groups: Any = None,
    n_jobs: int | None = 1,
) -> CrossValidation:
    """Predict each sample by a fit that did not see it; for PLS, at every count of components.

    Parameters
    ----------
    model : an `NPLS`, a `MultiblockPLS` or a `TwoStepRegression`, or a pipeline that ends in one.
        All its steps are fitted inside each fold.
    X, y : as for its `fit`.
    folds : by default, up to 20 samples or groups are left out one by one, and more in ten runs.
    groups : a label per sample. Replicates must share one, or the error comes out too small.
    n_jobs : threads; -1 is one per core.
    """
    last = model[-1] if isinstance(model, Pipeline) else model
    data, axes = _labelled(X, isinstance(last, Multiblock))
    y, names = inputs.responses(y, axes)
    y, samples = y.reshape(len(y), -1), inputs.sample_index(axes)
    if isinstance(groups, pd.Series) and set(groups.index) == set(samples) and samples.is_unique:
        groups = groups[samples]
    fold_of = make_folds(len(y), folds, groups)
    nested, model = isinstance(last, PartialLeastSquares), clone(model)
    if nested:
        most = min(
            check_count("n_components", last.n_components, 10**6),
            len(y) - np.bincount(fold_of).max() - 1,
        )
        (model[-1] if isinstance(model, Pipeline) else model).n_components = max(int(most), 1)

    def predict(fold: int) -> tuple[ndarray, int]:
        fitted = clone(model).fit(_part(data, fold_of != fold), y[fold_of != fold])
        unseen = _part(data, fold_of == fold)
        if isinstance(fitted, Pipeline):
            unseen, fitted = (
                fitted[:-1].transform(unseen) if len(fitted) > 1 else unseen,
                fitted[-1],
            )
        if nested:
            return fitted.predict_each(unseen), 1
        return fitted.predict(unseen)[None], np.shape(getattr(fitted, "coef_", [0]))[-1]

    with warnings.catch_warnings():
        # A held-out sample that the model does not describe shows it in its error.
        warnings.simplefilter("ignore", TrilineaWarning)
        parts = parallel.each(predict, range(fold_of.max() + 1), n_jobs, "Cross-validation")
    predicted = np.empty((len(parts[0][0]), *y.shape))
    for fold, (part, _) in enumerate(parts):
        predicted[:, fold_of == fold] = part
    counts = pd.Index(np.arange(len(predicted)) + parts[0][1], name="n_components")
    squares, variances = (
        (predicted - y) ** 2,
        np.where(np.ptp(y, axis=0) > 0, y.var(axis=0), np.nan),
    )
    losses = np.nansum(squares / variances, axis=2)
    excess = losses - losses[losses.mean(axis=1).argmin()]
    close = excess.mean(axis=1) <= excess.std(axis=1, ddof=1) / np.sqrt(len(y))
    labels = [(samples.name, samples), ("response", names)]
    return CrossValidation(
        pd.DataFrame(np.sqrt(squares.mean(axis=1)), counts, names),
        pd.DataFrame(1 - squares.mean(axis=1) / variances, counts, names),
        int(counts[close.argmax()]),
        xr.DataArray(predicted, [("n_components", counts), *labels]),
        xr.DataArray(y, labels),
        fold_of,
    )


def _labelled(X: Any, in_blocks: bool) -> tuple[Any, inputs.Axes]:
    """`X` in a form whose samples can be picked by position."""
    if in_blocks:
        rows, all_axes = blocks.aligned(blocks.named(X), {})
        pairs = zip(rows, all_axes.items(), strict=True)
        found = {
            name: xr.DataArray(r.reshape(inputs.shape_of(a)), a, tuple(a)) for r, (name, a) in pairs
        }
        return found, next(iter(all_axes.values()))
    values, axes = inputs.unpack(inputs.stacked(X), 2)
    return X if isinstance(X, xr.Dataset) else xr.DataArray(values, axes, tuple(axes)), axes


def _part(data: Any, chosen: ndarray) -> Any:
    if isinstance(data, xr.Dataset):
        return data.isel(sample=chosen)
    return (
        {name: block[chosen] for name, block in data.items()}
        if isinstance(data, Mapping)
        else data[chosen]
    )
