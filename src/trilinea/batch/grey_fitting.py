"""A grey model's ways of fitting, each as a few restricted Tucker models."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy import ndarray

from trilinea.batch.grey_rates import fit_rates
from trilinea.batch.grey_white import KineticCurves, kinetic_model, known_spectra, likely_parameters
from trilinea.errors import TrilineaError
from trilinea.limits import MAX_COMPONENTS, check_count
from trilinea.multiway.inputs import Axes, gaps_for_fit, shape_of
from trilinea.multiway.linear import column_means
from trilinea.multiway.restricted import RestrictedTucker
from trilinea.settings import did_you_mean, listing
from trilinea.solvers.algebra import reconstruct, unit_columns
from trilinea.solvers.projection import project

METHODS = ("simultaneous", "sequential", "orthogonal")
_MAX_BLACK = 10
_KINETIC_STARTS = 3
# What a start needs: more would only be spent on components that fit noise.
_ROUGH = {"tol": 1e-6, "max_iter": 100}


class Fit(NamedTuple):
    """Factors as `RestrictedTucker` scales them, and the core elements, white ones first."""

    factors: list[ndarray]
    sizes: ndarray
    parameters: ndarray
    sweeps: int
    converged: bool


class Fitter:
    """The fit that a `GreyModel`'s parameters describe for these batches. Checks them too."""

    def __init__(self, model: Any, values: ndarray, axes: Axes) -> None:
        if model.method not in METHODS:
            hint = did_you_mean(str(model.method), METHODS)
            raise TrilineaError(f"method is one of {listing(METHODS)}, not {model.method!r}{hint}")
        self.method, self.init, self.values, self.axes = model.method, model.init, values, axes
        self.n_black = check_count("n_black", model.n_black, _MAX_BLACK, least=0)
        if self.n_black >= len(values):
            raise TrilineaError(
                f"{self.n_black} black components need {self.n_black + 1} batches or more, got "
                f"{len(values)}; n_black=0 fits the white part alone"
            )
        gaps_for_fit(values, axes, None if self.n_black else [0])
        names = ("n_starts", "tol", "max_iter", "n_jobs", "random_state")
        self.settings = {name: getattr(model, name) for name in names}
        self.kinetics = kinetic_model(model.mechanism, axes["time"])
        labelled = xr.DataArray(values, list(axes.items()))
        self.spectra = known_spectra(model.spectra, self.kinetics.species, labelled)
        self.hard = len(self.kinetics.species)
        # Which column of scores each core element has.
        self.owners = np.append(np.zeros(self.hard, int), np.arange(self.n_black) + 1)
        self.total = float(np.sum(values**2, where=~np.isnan(values)))

    def simultaneous(self) -> Fit:
        """The least-squares fit of both parts at once."""
        parameters, start = self._first_start() if self.init is None else self._given_start()
        if not self.n_black:
            return self._kinetic(self.values, 0, parameters, init=start, n_starts=1)
        init = start if self.init else self._with_unmixed(start)
        return self._kinetic(self.values, self.n_black, parameters, init=init)

    def sequential(self, near: Fit) -> Fit:
        """The white part alone, from `near`, and then the black part of what is left."""
        start = [near.factors[0][:, :1], *(factor[:, : self.hard] for factor in near.factors[1:])]
        white = self._kinetic(self.values, 0, near.parameters, init=start, n_starts=1)
        explained = reconstruct([white.factors[0] * white.sizes, *white.factors[1:]])
        black = self._black(self.values - explained)
        return black._replace(
            factors=_joined(white.factors, black.factors),
            sizes=np.append(white.sizes, black.sizes),
            parameters=white.parameters,
            converged=white.converged and black.converged,
        )

    def in_natural_units(self, fit: Fit) -> tuple[list[ndarray], ndarray]:
        """Concentrations, the spectra as given, black loadings with a peak of 1, and the core."""
        scores, *loadings = fit.factors
        sizes, factors = fit.sizes, []
        known = self.kinetics.profiles(fit.parameters).T, self.spectra
        for white, factor in zip(known, loadings, strict=True):
            black = factor[:, self.hard :]
            factors.append(np.hstack([white, black / np.abs(black).max(axis=0)]))
            sizes = sizes / np.linalg.norm(factors[-1], axis=0)
        units = np.append(1 / scores[:, 0].mean(), sizes[self.hard :])
        core, terms = np.zeros((len(units), len(sizes), len(sizes))), np.arange(len(sizes))
        core[self.owners, terms, terms] = np.where(self.owners, 1, sizes / units[0])
        scores = scores * units
        if self.method == "orthogonal":
            # Whatever a black component has in common with the white part moves over to that.
            products = np.prod([factor.T @ factor for factor in factors], axis=0)
            overlaps = np.diagonal(core, 0, 1, 2) @ products @ core[0].diagonal()
            shares = overlaps[1:] / overlaps[0]
            core[1:] -= shares[:, None, None] * core[0]
            scores[:, 0] += scores[:, 1:] @ shares
        return [scores, *factors], core

    def batch_loadings(self, fit: Fit) -> list[ndarray]:
        """The black profiles and all spectra, for fitting each batch's own constants.

        Under shared constants, black components take up some of the differences in rate. So they
        are fitted again, with further scores for the profiles' derivatives by each constant.
        """
        hard, (scores, profiles, spectra) = self.hard, fit.factors
        paths, slopes = self.kinetics.linearised(fit.parameters)
        plain = self._for_rates(fit.factors, fit.sizes[:hard], paths)
        sizes = np.linalg.norm(slopes, axis=2) / np.linalg.norm(paths, axis=1)
        constants, species = np.nonzero(sizes > 1e-3)
        used, owners = np.unique(constants, return_inverse=True)
        known = np.vstack([paths, slopes[constants, species]]).T
        room = min(MAX_COMPONENTS, self.values.size // max(self.values.shape))
        if not self.n_black or len(known.T) + self.n_black > room:
            return plain
        own = fit_rates(self.values, self.kinetics, fit.parameters, *plain)[0] - fit.parameters
        core = [(0, n, n) for n in range(hard)]
        core += [(1 + owner, hard + n, species[n]) for n, owner in enumerate(owners)]
        core += [(1 + len(used) + n, len(known.T) + n, hard + n) for n in range(self.n_black)]
        start = [
            np.hstack([scores[:, :1], np.nan_to_num(own[:, used]), scores[:, 1:]]),
            np.hstack([known, profiles[:, hard:]]),
            spectra,
        ]
        fixed = {1: known, 2: self.spectra}
        again = self._restricted(core, self.values, fixed=fixed, init=start, n_starts=1, tol=1e-7)
        return self._for_rates(again.factors, again.sizes[:hard], paths)

    def faults(self, fit: Fit, loadings: list[ndarray]) -> Iterator[str]:
        """What a user must know before trusting the fit. `loadings` are `batch_loadings`."""
        mean, reactions = column_means(self.values), list(self.kinetics.mechanism.reactions)
        errors = np.append(fit_rates(mean, self.kinetics, fit.parameters, *loadings)[1], 0)
        if names := np.compress(~(errors[self.kinetics.index[0]] < 0.5), reactions).tolist():
            yield (
                f"The data do not determine {listing(names)}: the standard error is over 50 %. "
                "Fix what is known, or simplify the mechanism."
            )
        negative = fit.sizes[: self.hard] * fit.factors[0][:, 0].mean() <= 0
        if names := np.compress(negative, self.kinetics.species).tolist():
            yield (
                f"The spectrum of {listing(names)} enters with a negative sign; check the "
                "mechanism, and which spectrum is whose."
            )

    def _for_rates(self, factors: list[ndarray], sizes: ndarray, paths: ndarray) -> list[ndarray]:
        heights = np.append(sizes / np.linalg.norm(paths, axis=1), np.ones(self.n_black))
        return [factors[1][:, len(factors[1].T) - self.n_black :], factors[2] * heights]

    def _first_start(self) -> tuple[ndarray, list[ndarray]]:
        """The white model of the mean batch."""
        mean, seed = column_means(self.values), self.settings["random_state"]
        guesses = likely_parameters(self.kinetics, self.spectra, mean, seed)
        rough = self._kinetic(mean, 0, guesses, tol=1e-4, n_starts=_KINETIC_STARTS)
        return rough.parameters, [np.ones((len(self.values), 1)), *rough.factors[1:]]

    def _given_start(self) -> tuple[ndarray, list[ndarray]]:
        shapes = [(length, len(self.owners)) for length in shape_of(self.axes)[1:]]
        if list(map(np.shape, getattr(self.init, "factors_", [])[1:])) != shapes:
            raise TrilineaError(
                "init must be a fitted grey model with the same axes and components"
            )
        parameters = self.kinetics.parameters(np.log(self.init.rates_.to_numpy()))
        return parameters, [self.init.transform(self.values), *self.init.factors_[1:]]

    def _with_unmixed(self, white: list[ndarray]) -> list[ndarray] | str:
        """Black components from what no mixture of the known spectra explains.

        That holds nothing of the white part, whatever the kinetics. The white model's residuals do,
        and lead into local minima.
        """
        spectra = unit_columns(self.spectra)
        rows = self.values.reshape(-1, len(spectra))
        amounts = project(rows, [spectra], np.ones(len(spectra), bool), False).scores
        foreign = (rows - np.nan_to_num(amounts) @ spectra.T).reshape(self.values.shape)
        if not np.nansum(foreign**2) > 1e-20 * self.total:
            return "random"
        return _joined(white, self._black(foreign, **_ROUGH).factors)

    def _kinetic(self, values: ndarray, n_black: int, start: ndarray, **options: Any) -> Fit:
        core = [(owner, n, n) for n, owner in enumerate(self.owners[: self.hard + n_black])]
        curves = {1: KineticCurves.of(self.kinetics, start)}
        fit = self._restricted(core, values, fixed={2: self.spectra}, parametric=curves, **options)
        return fit._replace(parameters=self.kinetics.bounded(fit.parameters))

    def _black(self, values: ndarray, **options: Any) -> Fit:
        return self._restricted([(n, n, n) for n in range(self.n_black)], values, **options)

    def _restricted(self, core: list[Any], values: ndarray, **options: Any) -> Fit:
        axes = self.axes | {"batch": self.axes["batch"][: len(values)]}
        model = RestrictedTucker(core, **self.settings | options)._solve(values, axes)
        sizes, parameters = model.core_[*np.transpose(core)], model.parameters_.get("time", [])
        return Fit(model.factors_, sizes, parameters, model.n_iter_, model.converged_)


def _joined(white: list[ndarray], black: list[ndarray]) -> list[ndarray]:
    return [np.hstack(pair) for pair in zip(white, black, strict=True)]
