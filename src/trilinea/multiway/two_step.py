"""Regression on the scores of a decomposition."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy import ndarray
from sklearn.base import RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from trilinea.errors import TrilineaError
from trilinea.multiway import inputs
from trilinea.multiway.base import MultiwayEstimator
from trilinea.solvers.algebra import unit_columns


class TwoStepRegression(RegressorMixin, MultiwayEstimator):
    """Decompose X with no regard to y, and then regress y on the scores, with an intercept.

    Parameters
    ----------
    decomposition : an unfitted `Parafac`, `Tucker`, `UnfoldPCA`, `Parafac2` or any other
        transformer, or a pipeline that ends in one.

    Attributes
    ----------
    decomposition_ : a fitted copy of it.
    coef_, intercept_ : a prediction is the scores times `coef_.T`, plus `intercept_`.
    explained_y_ : in per cent.
    """

    def __init__(self, decomposition: Any) -> None:
        self.decomposition = decomposition

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to one or several responses."""
        self.decomposition_ = clone(self.decomposition)
        scores = _as_rows(self.decomposition_.fit_transform(X))
        last = (
            self.decomposition_[-1]
            if isinstance(self.decomposition_, Pipeline)
            else self.decomposition_
        )
        axes = getattr(last, "axes_", {"sample": range(len(scores))})
        y, self.y_names_ = inputs.responses(
            y, {dim: np.asarray(axis) for dim, axis in axes.items()}
        )
        if np.isnan(scores).any():
            raise TrilineaError("some scores are missing, as their rows of X hold too few cells")
        centred, target = scores - scores.mean(axis=0), y - y.mean(axis=0)
        sizes = np.linalg.norm(centred, axis=0)
        # A component that is dead, or the same in all samples, holds only rounding.
        sizes[sizes <= 1e-10 * np.linalg.norm(scores)] = np.inf
        solution = np.linalg.lstsq(unit_columns(centred / sizes), target, rcond=1e-10)[0]
        self.coef_ = solution.T / sizes
        self.intercept_ = np.asarray(y.mean(axis=0) - self.coef_ @ scores.mean(axis=0))
        left = np.sum((target - centred @ self.coef_.T) ** 2)
        self.explained_y_ = float(100 * (1 - left / (np.sum(target**2) or 1)))
        return self

    def predict(self, X: Any) -> ndarray:
        """The responses of new samples."""
        check_is_fitted(self)
        return _as_rows(self.decomposition_.transform(X)) @ self.coef_.T + self.intercept_

    def check(self, X: Any) -> pd.DataFrame:
        """The decomposition's table of scores, outlier statistics and alarms for new samples."""
        check_is_fitted(self)
        model = self.decomposition_
        if isinstance(model, Pipeline):
            X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
        return model.check(X)


def _as_rows(scores: Any) -> ndarray:
    return np.reshape(np.asarray(scores), (len(scores), -1))
