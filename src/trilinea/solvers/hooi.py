"""Higher-order orthogonal iteration as one compiled loop, for small complete arrays.

On those, NumPy spends its time between the products and not in them.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from trilinea.solvers import lanes

_START_STEPS = 8
_STEPS = 4
# What is left of a vector after this much cancellation is rounding.
_DEPENDENT = 1e-24
_ROUNDING = 1e-15


def orthogonal_iteration(
    array: ndarray, ranks: Sequence[int], tol: float, max_sweeps: int
) -> tuple[list[ndarray], int, bool]:
    """Bases for the best Tucker model, the count of sweeps, and whether they converged.

    The bases are orthonormal, except that a column which the data have no use for is zero.
    """
    rows = np.empty((array.ndim, max(ranks), max(array.shape)))
    # Any fixed start will do, if it is unlikely to be orthogonal to a direction of the data.
    rows[:] = np.sin(np.arange(1, rows[0].size + 1) ** 2.0).reshape(rows.shape[1:])
    sizes = np.array([array.shape, ranks, array.shape])
    work = np.empty((4, array.size))
    work[3] = array.ravel()
    work[3] /= math.sqrt(work[3] @ work[3]) or 1
    sweeps = _iterate(work, *sizes, rows, float(tol), int(max_sweeps))
    bases = [rows[mode, :rank, : array.shape[mode]].T for mode, rank in enumerate(ranks)]
    return bases, min(sweeps, max_sweeps), sweeps <= max_sweeps


@lanes.kernel
def _iterate(
    work: ndarray,
    lengths: ndarray,
    ranks: ndarray,
    shape: ndarray,
    rows: ndarray,
    tol: float,
    max_sweeps: int,
) -> int:
    """The data are `work[3]`. Sweep 0 is the start: it reduces only by modes that have a basis."""
    ways, loss, calm = len(lengths), 1.0, 0
    for sweep in range(max_sweeps + 1):
        kept = 0.0
        for mode in range(ways):
            current = 3
            for other in range(ways):
                shape[other] = lengths[other]
            for other in range(ways if sweep else mode):
                if other != mode:
                    spare = 1 if current == 0 else 0
                    _reduce(work[current], shape, other, rows[other], ranks[other], work[spare])
                    current, shape[other] = spare, ranks[other]
            for _ in range(_STEPS if sweep else _START_STEPS):
                _reduce(work[current], shape, mode, rows[mode], ranks[mode], work[2])
                kept = _renew(work[current], shape, mode, rows[mode], ranks[mode], work[2])
        calm = calm + 1 if loss - (1 - kept) <= tol * loss + _ROUNDING else 0
        loss = 1 - kept
        if calm == 2:
            return sweep
    return max_sweeps + 1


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
            target = out[(b * rank + r) * after :]
            for a in range(after):
                target[a] = 0
            for i in range(length):
                _add(target, basis[r, i], array[(b * length + i) * after :], after)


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
        whole = _dot(row, row, length)
        for earlier in range(2 * r):  # twice, as once leaves rounding behind
            _add(row, -_dot(row, basis[earlier % r], length), basis[earlier % r], length)
        left = _dot(row, row, length)
        scale = 1 / math.sqrt(left) if left > _DEPENDENT * whole else 0.0
        for i in range(length):
            row[i] *= scale
    return _dot(core, core, before * rank * after)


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
