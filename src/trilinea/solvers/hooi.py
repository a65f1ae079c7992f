"""Higher-order orthogonal iteration as one compiled loop, for small complete arrays.

On those, NumPy spends its time between the products and not in them.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from trilinea.solvers import lanes
from trilinea.solvers.lanes import WIDTH, load, spread, store

_START_STEPS = 8
_STEPS = 3
_PLAIN_SWEEPS = 3
# Rows of the work array. 0 and 1 take turns, and all modes after the first share one product.
_CORE, _SHARED, _DATA = 2, 3, 4
# What is left of a vector after this much cancellation is rounding.
_DEPENDENT = 1e-24
_ROUNDING = 1e-15


def orthogonal_iteration(
    array: ndarray, ranks: Sequence[int], tol: float, max_sweeps: int, start: int = 0
) -> tuple[list[ndarray], float, int, bool]:
    """Bases for a Tucker model, the share that it leaves, its sweeps, and whether they converged.

    Start 0 is from singular vectors, and each other one from arbitrary vectors of its own.
    The bases are orthonormal, except that a column which the data have no use for is zero.
    """
    rows = np.empty((2, array.ndim, max(ranks), max(array.shape)))
    # Any fixed start will do, if it is unlikely to be orthogonal to a direction of the data.
    rows[:] = np.sin(np.arange(1, rows[0, 0].size + 1) ** 2.0 * (1 + start)).reshape(rows.shape[2:])
    sizes, work = np.array([array.shape, ranks, array.shape]), np.zeros((5, array.size + WIDTH))
    np.divide(array.ravel(), math.sqrt(np.vdot(array, array)) or 1, out=work[_DATA, :-WIDTH])
    loss, sweeps = _iterate(work, *sizes, *rows, float(tol), min(start, 1), int(max_sweeps))
    bases = [rows[0, mode, :rank, : array.shape[mode]].T for mode, rank in enumerate(ranks)]
    return bases, loss, min(sweeps, max_sweeps), sweeps <= max_sweeps


@lanes.kernel
def _iterate(
    work: ndarray,
    lengths: ndarray,
    ranks: ndarray,
    shape: ndarray,
    rows: ndarray,
    earlier: ndarray,
    tol: float,
    first_sweep: int,
    max_sweeps: int,
) -> tuple[float, int]:
    """Sweep 0 is the start: it reduces only by the modes that already have a basis."""
    ways, loss, calm, streak = len(lengths), 1.0, 0, 0
    for sweep in range(first_sweep, max_sweeps + 1):
        kept = 0.0
        for mode in range(ways):
            for other in range(ways):
                shape[other] = lengths[other]
            if mode == 1:
                _reduce(work[_DATA], shape, 0, rows[0], ranks[0], work[_SHARED])
            current, shape[0] = (_SHARED, ranks[0]) if mode else (_DATA, lengths[0])
            for other in range(1, ways if sweep else mode):
                if other != mode:
                    spare = 1 if current == 0 else 0
                    _reduce(work[current], shape, other, rows[other], ranks[other], work[spare])
                    current, shape[other] = spare, ranks[other]
            for _ in range(_STEPS if sweep else _START_STEPS):
                _reduce(work[current], shape, mode, rows[mode], ranks[mode], work[_CORE])
                kept = _renew(work[current], shape, mode, rows[mode], ranks[mode], work[_CORE])
        gain, loss = loss - (1 - kept), 1 - kept
        calm = calm + 1 if abs(gain) <= tol * loss + _ROUNDING else 0
        if calm == 2:
            return loss, sweep
        # Momentum builds up for as long as it pays.
        streak = streak + 1 if gain > 0 and _PLAIN_SWEEPS <= sweep < max_sweeps else 0
        for mode in range(ways):
            for r in range(ranks[mode]):
                for i in range(lengths[mode]):
                    move, earlier[mode, r, i] = (
                        rows[mode, r, i] - earlier[mode, r, i],
                        rows[mode, r, i],
                    )
                    rows[mode, r, i] += streak / (streak + 4) * move
                _make_orthonormal(rows[mode], r, lengths[mode])
    return loss, max_sweeps + 1


@lanes.inner_kernel
def _around(shape: ndarray, mode: int) -> tuple[int, int]:
    before = after = 1
    for other in range(len(shape)):
        before *= shape[other] if other < mode else 1
        after *= shape[other] if other > mode else 1
    return before, after


@lanes.inner_kernel
def _reduce(
    array: ndarray, shape: ndarray, mode: int, basis: ndarray, rank: int, out: ndarray
) -> None:
    """`out` is `array` times the rows of `basis`, along `mode`."""
    (before, after), length = _around(shape, mode), shape[mode]
    for b in range(before):
        for r in range(rank):
            if after == 1:
                out[b * rank + r] = _dot(basis[r], array[b * length :], length)
                continue
            # The last lanes spill into the next row, which is written after this one.
            for a in range(0, after, WIDTH):
                value = spread(0.0)
                for i in range(length):
                    value = value + spread(basis[r, i]) * load(
                        array, ((b * length + i) * after + a,)
                    )
                store(out, ((b * rank + r) * after + a,), value)


@lanes.inner_kernel
def _renew(
    array: ndarray, shape: ndarray, mode: int, basis: ndarray, rank: int, core: ndarray
) -> float:
    """One step of subspace iteration. Returns the sum of squares of `core`."""
    (before, after), length = _around(shape, mode), shape[mode]
    for r in range(rank):
        row = basis[r]
        for i in range(length):
            row[i] = 0
        for b in range(before):
            if after == 1:
                _add(row, core[b * rank + r], array[b * length :], length)
                continue
            for i in range(length):
                row[i] += _dot(
                    array[(b * length + i) * after :], core[(b * rank + r) * after :], after
                )
        _make_orthonormal(basis, r, length)
    return _dot(core, core, before * rank * after)


@lanes.inner_kernel
def _make_orthonormal(basis: ndarray, r: int, length: int) -> None:
    """Row `r`, against those before it."""
    row = basis[r]
    whole = _dot(row, row, length)
    for earlier in range(2 * r):  # twice, as once leaves rounding behind
        _add(row, -_dot(row, basis[earlier % r], length), basis[earlier % r], length)
    left = _dot(row, row, length)
    scale = 1 / math.sqrt(left) if left > _DEPENDENT * whole else 0.0
    for i in range(length):
        row[i] *= scale


def _sum_of_products(first: ndarray, second: ndarray, count: int) -> float:
    result = 0.0
    for i in range(count):
        result += first[i] * second[i]
    return result


# The data have no gaps, so the sum may be taken in any order.
_dot = lanes.kernel(_sum_of_products, no_cpython_wrapper=True, fastmath=True)


@lanes.inner_kernel
def _add(target: ndarray, weight: float, source: ndarray, count: int) -> None:
    for i in range(count):
        target[i] += weight * source[i]
