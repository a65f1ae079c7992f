"""What the predicting estimators share: any mix of quantities and labels in one `y`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy import ndarray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from trilinea.errors import TrilineaError
from trilinea.predict.targets import Targets, as_table


class Multitask(BaseEstimator):
    """`y` is a table whose numeric columns are quantities and whose others are labels.

    NaN, None or "" is an unknown value. An array or a series is one or more targets of one kind.
    A subclass implements `_learn` and `_outputs` on the matrix of `Targets`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn all targets."""
        table = as_table(y)
        targets = Targets.of(table)
        self.fit_matrix(X, targets, targets.encode(table))
        is_table = isinstance(y, pd.DataFrame | dict)
        self.returns_ = "table" if is_table else "matrix" if np.ndim(y) == 2 else "vector"
        return self

    def fit_matrix(self, X: Any, targets: Targets, truth: ndarray) -> Self:
        """`fit`, for targets that are already encoded."""
        values = _finite(X)
        if len(values) != len(truth):
            raise TrilineaError(f"X has {len(values)} samples, but y has {len(truth)}")
        self.targets_, self.shape_, self.returns_ = targets, values.shape[1:], "table"
        self.n_features_in_ = values[0].size
        self._learn(values, truth)
        return self

    def outputs(self, X: Any, **smaller: Any) -> ndarray:
        """Predictions as the matrix of `Targets`. `smaller` asks for a part of the fitted model."""
        check_is_fitted(self)
        values = _finite(X)
        if values.shape[1:] != self.shape_:
            raise TrilineaError(
                f"the model takes samples of shape {self.shape_}, but these have {values.shape[1:]}"
            )
        return self._outputs(values, **smaller)

    def predict(self, X: Any) -> Any:
        """Predictions in the form that `y` had."""
        outputs = self.outputs(X)
        table = self.targets_.decode(outputs, X.index if isinstance(X, pd.DataFrame) else None)
        if self.returns_ == "table":
            return table
        return table.to_numpy() if self.returns_ == "matrix" else table.iloc[:, 0].to_numpy()

    def predict_proba(self, X: Any) -> dict[str, pd.DataFrame]:
        """For each label, a table of its classes' probabilities."""
        outputs = self.outputs(X)
        return {
            name: pd.DataFrame(outputs[:, columns], columns=self.targets_.classes[name])
            for name, columns, is_label in self.targets_
            if is_label
        }

    def score(self, X: Any, y: Any) -> float:
        """The mean over the targets of R2, or for a label of the accuracy."""
        outputs, table = self.outputs(X), as_table(y)
        if self.returns_ != "table":
            table.columns = pd.Index(self.targets_.classes)
        truth, scores = self.targets_.encode(table), []
        for (_, columns, is_label), loss in zip(
            self.targets_, self.targets_.losses(truth, outputs), strict=True
        ):
            hits = truth[:, columns][np.arange(len(truth)), outputs[:, columns].argmax(axis=1)]
            scores.append(np.nanmean(hits) if is_label else 1 - loss)
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _learn(self, values: ndarray, truth: ndarray) -> None:
        raise NotImplementedError

    def _outputs(self, values: ndarray, **smaller: Any) -> ndarray:
        raise NotImplementedError


def _finite(X: Any) -> ndarray:
    values = np.asarray(X, float)
    if values.ndim < 2 or not values.size:
        raise TrilineaError(f"X needs a row of features for each sample, got shape {values.shape}")
    if not np.isfinite(values).all():
        raise TrilineaError("X holds NaN or infinite values; put FillGaps before this model")
    return values


def known_rows(truth: ndarray, columns: slice) -> ndarray | slice:
    """The samples in which a target is known. If that is all of them, indexing copies nothing."""
    known = np.isfinite(truth[:, columns.start])
    return slice(None) if known.all() else np.flatnonzero(known)
