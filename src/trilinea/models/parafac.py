"""The PARAFAC estimator."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy import ndarray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from trilinea.data.history import step_record
from trilinea.diagnostics.core_consistency import core_consistency
from trilinea.diagnostics.influence import Limits, leverage, sizes_and_residuals
from trilinea.eem.normalization import sample_scales
from trilinea.errors import TrilineaWarning
from trilinea.models import fitting, scoring
from trilinea.models.faults import component_names, find_faults
from trilinea.models.samples import Normalize, Samples
from trilinea.parallel import Seed
from trilinea.settings import listing
from trilinea.solvers.algebra import reconstruct
from trilinea.solvers.cp import solve_scores
from trilinea.solvers.observations import Observations


class Parafac(TransformerMixin, BaseEstimator):
    """PARAFAC by least squares over the observed cells, from many starts.

    Parameters
    ----------
    n_components : the rank.
    constraints : "nonnegative", "unimodal", "smooth" or None; a list with one for each mode; or a
        dict by mode, with the rest non-negative. Unimodal and smooth loadings are non-negative too.
    normalize : "rms" (or True), "std", "sqrt_std" or False. By default, an EEM dataset is
        normalised by "rms", with its near-blank samples scored after the fit, and an array is not.
    n_starts : how many starts; the best is kept.
    tol : a start has converged when its SSE changes by less than this share, twice running.
    max_iter : the most iterations for a start.
    n_jobs : threads; -1 is one per core. The result does not depend on it.
    random_state : the seed of the starts.
    init : the first start: "random", "svd", "dtld", a fitted model or its `factors_`.
    fixed : known spectra by mode, such as `{"emission": spectra}`, for the first components.
    knot_spacing : of smooth loadings, in the unit of the axis. Wider is smoother.
    robust : fit without the samples that a model of the bulk does not describe.

    Attributes
    ----------
    factors_ : a matrix per mode. The first has the size, in the data's unit; the rest unit length.
    fmax_ : each component's highest intensity in each sample, labelled.
    loadings_ : the labelled loadings of the other modes, by name.
    samples_ : a table with each sample's status, residual and leverage, and whether it is flagged.
    sse_, explained_, core_consistency_ : of the observed cells as fitted; the last two in per cent.
    n_converged_, n_best_ : how many starts converged, and how many found the best solution.
    n_iter_, converged_ : of the best start.
    faults_ : the warnings that the fit gave.
    """

    def __init__(
        self,
        n_components: int,
        *,
        constraints: str | Sequence[str | None] | Mapping[Any, str | None] | None = "nonnegative",
        normalize: Normalize = None,
        n_starts: int = 40,
        tol: float = 1e-8,
        max_iter: int = 3000,
        n_jobs: int | None = -1,
        random_state: Seed = 0,
        init: Any = "random",
        fixed: Mapping[Any, Any] | None = None,
        knot_spacing: float | None = None,
        robust: bool = False,
    ) -> None:
        self.n_components = n_components
        self.constraints = constraints
        self.normalize = normalize
        self.n_starts = n_starts
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.init = init
        self.fixed = fixed
        self.knot_spacing = knot_spacing
        self.robust = robust

    def fit(self, X: Any, y: Any = None, weights: Any = None) -> Self:
        """Fit an array of three or more ways, a DataArray or an EEM dataset; NaN is missing.

        `weights` multiply the squared residuals, and broadcast against `X`. A study that has not
        been corrected at all is corrected first, with the default settings.
        """
        self.fit_samples(Samples.of(X, self.normalize, weights))
        for fault in self.faults_:
            warnings.warn(fault, TrilineaWarning, stacklevel=2)
        return self

    def fit_samples(self, samples: Samples) -> Self:
        """`fit`, for data that are already prepared. Faults go to `faults_` without a warning."""
        labelled = samples.labelled
        status = np.full(len(labelled), "near-blank", "U10")
        if self.robust:
            fitting.engine_for(self, labelled)
            status[samples.chosen] = "set aside"
            samples = samples.only(fitting.trusted_samples(self, samples))
        status[samples.chosen] = "fitted"
        solution, observed = fitting.solve(self, samples)

        self.sse_ = solution.sse
        self.explained_ = 100 * (1 - solution.sse / observed.sum_of_squares)
        self.core_consistency_ = core_consistency(observed, solution.factors)
        self.n_iter_, self.converged_ = solution.sweeps, solution.converged
        self.n_converged_, self.n_best_ = solution.n_converged, solution.n_best
        self.mask_ = np.reshape(observed.patterns.any(axis=0), labelled.shape[1:])
        self.faults_ = list(find_faults(solution, self.mask_, labelled))
        self.normalization_ = samples.method
        self.history_ = "" if samples.study is None else samples.study.attrs.get("history", "")
        self.axes_ = {str(dim): labelled[dim].variable.to_base_variable() for dim in labelled.dims}

        fitted = status == "fitted"
        scores = np.zeros((len(labelled), self.n_components))
        scores[fitted] = solution.factors[0] * samples.divisors[fitted, None]
        self.factors_ = [scores, *solution.factors[1:]]
        if not fitted.all():
            scores[~fitted] = self._scores(labelled.values[~fitted])
        self.fmax_ = self._fmax(scores, labelled)

        sizes, residuals = sizes_and_residuals(labelled.values, self.factors_)
        self.limits_ = Limits.of(sizes[fitted], residuals[fitted], self.n_components)
        self.scales_, self.fitted_ = samples.scales, fitted
        statistics = self._statistics(scores, samples.scales, sizes, residuals, in_fit=fitted)
        flagged = (statistics["severity"] > 1) & (status != "near-blank") | (status == "set aside")
        columns = {"status": status, **statistics, "flagged": flagged}
        self.samples_ = pd.DataFrame(columns, labelled.indexes[labelled.dims[0]])
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> ndarray:
        """Fit, and return the scores."""
        return self.fit(X, y, **fit_params).factors_[0].copy()

    def check(self, X: Any) -> pd.DataFrame:
        """Score new samples, and say whether the model describes them.

        The table has a column of scores per component, the residual and the leverage with their
        limits, `severity` (the larger ratio of statistic to limit), and `alarm` if that is over 1.
        """
        check_is_fitted(self)
        labelled = scoring.conform(X, self.axes_, self.corrections)
        values = np.where(self.mask_, labelled.values, np.nan)
        scores = self._scores(values)
        sizes, residuals = sizes_and_residuals(values, [scores, *self.factors_[1:]])
        scales = (
            sample_scales(values, self.normalization_)
            if self.normalization_
            else np.ones(len(values))
        )
        statistics = self._statistics(scores, scales, sizes, residuals, in_fit=False)
        columns = dict(zip(component_names(self.n_components), scores.T, strict=True))
        columns |= {**statistics, "alarm": ~(statistics["severity"] <= 1)}
        return pd.DataFrame(columns, labelled.indexes[labelled.dims[0]])

    def transform(self, X: Any) -> ndarray:
        """The scores of new samples. Warns if the model does not describe some; see `check`."""
        table = self.check(X)
        if table["alarm"].any():
            names = listing(table.index[table["alarm"]])
            text = (
                f"The model does not describe these samples, so their scores are unsafe: {names}."
            )
            warnings.warn(text, TrilineaWarning, stacklevel=2)
        return table[component_names(self.n_components)].to_numpy(copy=True)

    def inverse_transform(self, scores: Any) -> ndarray:
        """The data that these scores stand for."""
        check_is_fitted(self)
        return reconstruct([np.atleast_2d(scores), *self.factors_[1:]])

    def get_feature_names_out(self, input_features: Any = None) -> ndarray:
        """The components' names."""
        check_is_fitted(self)
        return np.array(component_names(self.n_components), object)

    @property
    def loadings_(self) -> dict[str, xr.DataArray]:
        """The labelled loadings of every mode but the first."""
        components = component_names(self.n_components)
        return {
            dim: xr.DataArray(factor, {dim: axis, "component": components}, (dim, "component"))
            for (dim, axis), factor in list(zip(self.axes_.items(), self.factors_, strict=True))[1:]
        }

    @property
    def leverage_(self) -> dict[str, xr.DataArray]:
        """The leverage in every mode; for samples, that of the normalised scores."""
        values = [self.samples_["leverage"].to_numpy(), *map(leverage, self.factors_[1:])]
        pairs = zip(self.axes_.items(), values, strict=True)
        return {dim: xr.DataArray(value, {dim: axis}, dim) for (dim, axis), value in pairs}

    @property
    def corrections(self) -> dict[str, Any]:
        """The settings of `correct` that the fitted data had, which new raw samples get too."""
        done = step_record(xr.Dataset(attrs={"history": getattr(self, "history_", "")}), "correct")
        return {key: value for key, value in (done or {}).items() if key not in ("step", "summary")}

    @property
    def nonnegative_scores(self) -> bool:
        """Whether scores are kept from going below zero."""
        dims = list(getattr(self, "axes_", range(3)))
        return fitting.constraint_names(self.constraints, dims)[0] != "none"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags

    def _scores(self, values: ndarray) -> ndarray:
        observed = Observations(np.where(self.mask_, values, np.nan))
        scores = solve_scores(observed, self.factors_[1:], self.nonnegative_scores)
        scores[observed.patterns.sum(axis=1)[observed.pattern_of] <= self.n_components] = np.nan
        return scores

    def _fmax(self, scores: ndarray, labelled: xr.DataArray) -> xr.DataArray:
        first = labelled.dims[0]
        heights = scoring.peak_heights(self.factors_[1:])
        coords = {name: c.variable for name, c in labelled.coords.items() if c.dims == (first,)}
        coords["component"] = xr.Variable("component", component_names(self.n_components))
        units = {"units": labelled.attrs.get("units", "a.u.")}
        return xr.DataArray(scores * heights, coords, (first, "component"), "fmax", units)

    def _statistics(
        self, scores: ndarray, scales: ndarray, sizes: ndarray, residuals: ndarray, in_fit: Any
    ) -> dict[str, ndarray]:
        known_scales = self.scales_[self.fitted_]
        known = self.factors_[0][self.fitted_] / known_scales[:, None]
        # Scaling a weaker sample than any in the fit all the way up would only magnify its noise.
        shapes = scores / np.maximum(scales, known_scales.min())[:, None]
        return scoring.statistics(self.limits_, known, shapes, sizes, residuals, in_fit)
