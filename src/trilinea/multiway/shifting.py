"""PARAFAC2 as arrays. Slab k is `profiles[k] @ diag(scores[k]) @ spectra.T`.

Slabs are stacked as slab x point x channel, with rows of zeros where one has no point. With more
than three ways, the spectra are a Khatri-Rao product. Nothing here knows about labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy import ndarray

from trilinea.multiway.linear import State, nearest_orthogonal, roughly_filled, solve
from trilinea.solvers.algebra import khatri_rao, unfold, unit_columns


@dataclass(frozen=True)
class Slabs:
    """The data of a fit, and its steps. A state is [scores, shape, *spectral factors].

    Every slab's profiles are `basis @ shape` for an orthonormal basis of its own (Kiers, ten Berge
    and Bro 1999). With `held`, the shape and the spectra stay as they are.
    """

    values: ndarray
    gaps: ndarray | None
    channels: tuple[int, ...]
    nonnegative: bool
    held: bool = False

    @classmethod
    def of(cls, array: ndarray, nonnegative: bool) -> Self:
        """From an array with NaN. A point with no channel at all is absent, and is no gap."""
        values = array.reshape(*array.shape[:2], -1)
        gaps = np.isnan(values)
        if gaps.any():
            absent = gaps.all(axis=2, keepdims=True)
            values, gaps = np.where(absent, 0, roughly_filled(values, gaps)), gaps & ~absent
        return cls(values, gaps if gaps.any() else None, array.shape[2:], nonnegative)

    @cached_property
    def total(self) -> float:
        """The sum of squares of the observed cells."""
        return float(np.sum(self.values**2, where=True if self.gaps is None else ~self.gaps)) or 1.0

    def compressed(self, rank: int) -> Self:
        """Slabs with the same cross-products, which is all that a complete fit sees of them."""
        if self.gaps is not None or not rank <= self.values.shape[2] < self.values.shape[1]:
            return self
        return replace(self, values=np.linalg.qr(self.values, "r"))

    def bases(self, values: ndarray, state: State) -> ndarray:
        """Each slab's best orthonormal basis."""
        scores, shape, *factors = state
        return nearest_orthogonal(
            _times(values, khatri_rao(factors)) @ (shape * scores[:, None]).mT
        )

    def filled(self, state: State) -> tuple[ndarray, State]:
        """The values, and the state proper: with gaps, a state ends in what fills them."""
        if self.gaps is None:
            return self.values, state
        values = self.values.copy()
        values[self.gaps] = state[-1]
        return values, state[:-1]

    def begin(self, state: State) -> State:
        """A start, with a first filling if there are gaps."""
        return state if self.gaps is None else [*state, self.values[self.gaps]]

    def step(self, state: State) -> tuple[State, float]:
        """New bases, and then a sweep of PARAFAC on the slabs in those bases."""
        values, state = self.filled(state)
        bases = self.bases(values, state)
        projected = bases.mT @ values
        scores, shape, *factors = state
        if not self.held:
            crossed = _times(projected, khatri_rao(factors))
            gram = (scores.T @ scores) * _gram(factors)
            shape = unit_columns(solve(gram, np.einsum("kqr,kr->qr", crossed, scores), False))
            factors = self._spectra(projected, shape * scores[:, None], factors, 0)
        spectra = khatri_rao(factors)
        rhs = np.einsum("kqr,qr->kr", _times(projected, spectra), shape)
        scores = solve((shape.T @ shape) * _gram(factors), rhs, self.nonnegative, scores)
        if self.gaps is None:
            return [scores, shape, *factors], 1 - np.vdot(scores, rhs) / self.total
        state = [scores, shape, *factors]
        return self._refilled(state, values, bases @ (shape * scores[:, None]), spectra, 0)

    def coupled_step(self, state: State, coupling: float) -> tuple[State, float]:
        """A step for non-negative profiles, which come first in the state, at the slabs' size.

        They are drawn towards those of the strict model, but need not equal them (after Cohen and
        Bro 2018). The penalty is `coupling` times the squared distance, for unit spectra.
        """
        values, (sized, scores, shape, *factors) = self.filled(state)
        rank = len(shape)
        bases = nearest_orthogonal(sized @ (shape * scores[:, None]).mT)
        inside = bases.mT @ sized
        if not self.held:
            shape = unit_columns(np.einsum("kqr,kr->qr", inside, scores))
        scores = np.einsum("kqr,qr->kr", inside, shape).clip(0)
        strict = bases @ (shape * scores[:, None])
        if not self.held:
            factors = self._spectra(
                values, sized, factors, coupling * np.sum((sized - strict) ** 2, (0, 1))
            )
        spectra = khatri_rao(factors)
        gram, rhs = (
            spectra.T @ spectra + coupling * np.eye(rank),
            _times(values, spectra) + coupling * strict,
        )
        sized = solve(gram, rhs.reshape(-1, rank), True, sized.reshape(-1, rank)).reshape(
            sized.shape
        )
        state = [sized, scores, shape, *factors]
        if self.gaps is None:
            return state, 1 + (
                coupling * np.vdot(strict, strict) - np.vdot(sized, rhs)
            ) / self.total
        return self._refilled(
            state, values, sized, spectra, coupling * np.sum((sized - strict) ** 2)
        )

    def _spectra(
        self, slabs: ndarray, sized: ndarray, factors: State, ridge: ndarray | float
    ) -> State:
        """Each spectral factor in turn, at unit length, for `slabs` = `sized` @ spectra.T."""
        rank, factors = sized.shape[2], list(factors)
        sized = sized.reshape(-1, rank)
        crossed = (slabs.reshape(len(sized), -1).T @ sized).reshape(*self.channels, rank)
        own = sized.T @ sized + ridge * np.eye(rank)
        for mode, factor in enumerate(factors):
            others = [np.ones((1, rank)), *factors[:mode], *factors[mode + 1 :]]
            rhs = np.einsum(
                "ijr,jr->ir",
                unfold(crossed, mode).reshape(len(factor), -1, rank),
                khatri_rao(others),
            )
            factors[mode] = solve(own * _gram(others), rhs, self.nonnegative, factor)
        # A component that has died keeps its spectra, so that it can come back.
        return [unit_columns(np.where(new.any(axis=0), new, 1)) for new in factors]

    def _refilled(
        self, state: State, values: ndarray, sized: ndarray, spectra: ndarray, penalty: float
    ) -> tuple[State, float]:
        assert self.gaps is not None
        model = sized @ spectra.T
        left = np.where(self.gaps, 0, values - model)
        return [*state, model[self.gaps]], (np.vdot(left, left) + penalty) / self.total


def _times(slabs: ndarray, matrix: ndarray) -> ndarray:
    """`slabs @ matrix`, as one product."""
    return (slabs.reshape(-1, len(matrix)) @ matrix).reshape(*slabs.shape[:2], -1)


def _gram(factors: Sequence[ndarray]) -> ndarray:
    gram = factors[0].T @ factors[0]
    for factor in factors[1:]:
        gram = gram * (factor.T @ factor)
    return gram
