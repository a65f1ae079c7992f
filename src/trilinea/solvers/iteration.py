"""One start of PARAFAC: alternating least squares with momentum, as one compiled loop."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from trilinea.solvers import constraints, lanes, least_squares
from trilinea.solvers.constraints import Constraint, Shapes
from trilinea.solvers.contraction import Scratch, Tensor, contract, scratch_for, set_factor
from trilinea.solvers.lanes import WIDTH, load, spread, store, total

CONVERGED, OUT_OF_SWEEPS, COMPONENT_DIED = range(3)
# The SSE comes from cross-products, so changes below this share of the data are rounding.
_ROUNDING = 1e-15


class Target(NamedTuple):
    """What to fit: weights times data, the weights, and the weighted sum of squares."""

    data: Tensor
    weights: Tensor
    sum_of_squares: float


class Outcome(NamedTuple):
    """Where a run of sweeps ended. `factors[mode]` has a row per component."""

    factors: list[ndarray]
    sse: float
    sweeps: int
    status: int


class Alternation:
    """One thread's memory for fitting one target, from as many starts as it likes."""

    def __init__(self, target: Target, modes: Sequence[Constraint], fixed: ndarray) -> None:
        self.lengths = target.data.lengths.tolist()
        rank, longest = fixed.shape[1], max(self.lengths)
        pairs = rank * (rank + 1) // 2
        self.plain, self.earlier = lanes.zeros(2, len(modes), rank, longest)
        # With the lead mode last, all the others share one pass over the data.
        order = sorted(range(len(modes)), key=lambda mode: (mode > 0, mode == target.data.order[0]))
        self.arguments = (
            target.data,
            scratch_for(target.data, rank),
            target.weights,
            scratch_for(target.weights, pairs),
            lanes.zeros(pairs, longest),
            lanes.zeros(rank, longest),
            least_squares.workspace(rank),
            *constraints.prepare(modes, self.lengths, fixed),
            np.array(order),
            target.sum_of_squares,
        )

    def run(
        self,
        factors: Sequence[ndarray],
        max_sweeps: int,
        tol: float = 0.0,
        *,
        opening: int = 0,
        stop_at_death: bool = False,
    ) -> Outcome:
        """Sweep from `factors`. With no sweeps, only the first mode is solved."""
        starts = [factor[None] for factor in factors]
        return self.run_all(starts, max_sweeps, tol, opening, stop_at_death)[0]

    def run_all(
        self,
        starts: Sequence[ndarray],
        max_sweeps: int,
        tol: float,
        opening: int,
        stop_at_death: bool,
    ) -> list[Outcome]:
        """`run` from several starts, which are each mode's first axis, with no Python between."""
        factors, endings = (
            lanes.zeros(len(starts[0]), *self.plain.shape),
            np.empty((len(starts[0]), 3)),
        )
        modes = [factors[:, mode, :, :length] for mode, length in enumerate(self.lengths)]
        for place, start in zip(modes, starts, strict=True):
            place[...] = start
        settings = (opening, int(max_sweeps), float(tol), stop_at_death)
        _iterate_all(self.arguments, factors, (self.plain, self.earlier, *settings), endings)
        modes = [mode.copy() for mode in modes]
        return [
            Outcome(list(found), max(sse, 0.0), int(sweeps), int(status))
            for (sse, sweeps, status), *found in zip(endings.tolist(), *modes, strict=True)
        ]


@lanes.kernel
def _iterate_all(problem: Any, starts: ndarray, rest: Any, endings: ndarray) -> None:
    for n in range(len(starts)):
        endings[n, 0], endings[n, 1], endings[n, 2] = _iterate(*problem, starts[n], *rest)


@lanes.inner_kernel
def _iterate(
    data: Tensor,
    data_scratch: Scratch,
    weights: Tensor,
    weights_scratch: Scratch,
    gram: ndarray,
    rhs: ndarray,
    work: ndarray,
    codes: ndarray,
    shaped: Shapes | None,
    order: ndarray,
    sum_of_squares: float,
    factors: ndarray,
    plain: ndarray,
    earlier: ndarray,
    opening: int,
    max_sweeps: int,
    tol: float,
    stop_at_death: bool,
) -> tuple[float, int, int]:
    """Each sweep solves the spectral modes, then repeats their last move, then solves the scores.

    If the repeated move does not pay, the plain result stands, so the SSE never rises. Sweeps
    below zero are the gentle opening, which keeps components from dying at a random start.
    """
    lengths = data.lengths
    sse, calm = np.inf, 0
    for sweep in range(-opening, max_sweeps + 1):
        gently = sweep < 0
        to_beat = sse
        for position in range(1, len(order) if sweep > -opening else 1):
            mode = order[position]
            contract(data, data_scratch, mode, rhs)
            contract(weights, weights_scratch, mode, gram)
            to_beat = sum_of_squares - constraints.improve(
                gram, rhs, factors[mode], lengths[mode], mode, codes[mode], gently, shaped, work
            )
            if position < len(order) - 1:
                _adopt(data, data_scratch, weights, weights_scratch, mode, factors[mode], gram)
        plain, earlier = earlier, plain
        if not _normalise(factors, lengths, plain) and stop_at_death:
            return sse, max(sweep, 0), COMPONENT_DIED

        momentum = 1.0 if sweep > 1 else 0.0
        while True:
            for position in range(len(order) - 1, -1, -1):
                mode = order[position]
                factor, length, code = factors[mode], lengths[mode], codes[mode]
                _extrapolate(plain[mode], earlier[mode], momentum if mode else 0.0, factor, length)
                if mode == 0:
                    contract(data, data_scratch, mode, rhs)
                    contract(weights, weights_scratch, mode, gram)
                    reached = sum_of_squares - constraints.improve(
                        gram, rhs, factor, length, mode, code, gently, shaped, work
                    )
                elif momentum or sweep == -opening:
                    constraints.make_feasible(factor, length, mode, code, shaped)
                _adopt(data, data_scratch, weights, weights_scratch, mode, factor, gram)
            if momentum == 0 or reached <= to_beat:
                break
            momentum = 0.0

        # One small step may be momentum turning round; two in a row are convergence.
        calm = calm + 1 if sweep > 0 and sse - reached < tol * reached + _ROUNDING else 0
        sse = reached
        if calm == 2:
            return sse, sweep, CONVERGED
    return sse, max_sweeps, OUT_OF_SWEEPS


@lanes.inner_kernel
def _adopt(
    data: Tensor,
    data_scratch: Scratch,
    weights: Tensor,
    weights_scratch: Scratch,
    mode: int,
    factor: ndarray,
    pairs: ndarray,
) -> None:
    """Hand one mode's new loadings to the data, and their pairwise products to the weights."""
    set_factor(data, data_scratch, mode, factor)
    pair = 0
    for a in range(len(factor)):
        for b in range(a + 1):
            for i in range(0, data.lengths[mode], WIDTH):
                store(pairs, (pair, i), load(factor, (a, i)) * load(factor, (b, i)))
            pair += 1
    set_factor(weights, weights_scratch, mode, pairs)


@lanes.inner_kernel
def _normalise(factors: ndarray, lengths: ndarray, out: ndarray) -> bool:
    """Write the model with each component's size in mode 0. False if a component is empty."""
    alive = True
    for a in range(factors.shape[1]):
        size = 1.0
        for mode in range(len(lengths) - 1, -1, -1):
            scale = size
            if mode:
                squares = spread(0.0)
                for i in range(0, lengths[mode], WIDTH):
                    value = load(factors, (mode, a, i))
                    squares = squares + value * value
                norm = np.sqrt(total(squares))
                size *= norm
                scale = 1 / norm if norm > 0 else 0.0
            for i in range(0, lengths[mode], WIDTH):
                store(out, (mode, a, i), spread(scale) * load(factors, (mode, a, i)))
        alive &= size > 0
    return alive


@lanes.inner_kernel
def _extrapolate(now: ndarray, before: ndarray, step: float, out: ndarray, length: int) -> None:
    for a in range(len(now)):
        for i in range(0, length, WIDTH):
            value = load(now, (a, i))
            store(out, (a, i), value + spread(step) * (value - load(before, (a, i))))
