"""Many small least-squares problems at once, from their cross-products.

Problem `i` is to minimise `x'Gx - 2 r'x`, where `x` and `r` are column `i` of `solution` and
`rhs`, and column `i` of `gram` holds the lower triangle of `G`, row by row. The problems run
side by side in lanes.
"""

from typing import Any

from numpy import ndarray

from trilinea.solvers import lanes
from trilinea.solvers.lanes import WIDTH, load, spread, store, total, where_greater

# A pivot this small, against its diagonal, marks a variable that the others already explain.
_SINGULAR = 1e-13
# Exchanging every violating variable at once is quick but can cycle; exchanging only the first
# (Murty's rule) always ends.
_FULL_EXCHANGES = 5
_MAX_EXCHANGES = 500


def workspace(n_variables: int) -> ndarray:
    """Scratch memory for `solve`."""
    return lanes.zeros(n_variables + 4, n_variables, WIDTH)


@lanes.inner_kernel
def pair_index(a: int, b: int) -> int:
    """The row of `gram` that holds `G[a, b]`."""
    return max(a, b) * (max(a, b) + 1) // 2 + min(a, b)


@lanes.inner_kernel
def _slope(gram: ndarray, rhs: ndarray, solution: ndarray, a: int, i: int, band: int) -> Any:
    """Row `a` of `r - Gx`, for the lanes that start at problem `i`."""
    slope = load(rhs, (a, i))
    for b in range(max(a - band, 0), min(a + band + 1, len(solution))):
        slope = slope - load(gram, (pair_index(a, b), i)) * load(solution, (b, i))
    return slope


@lanes.inner_kernel
def solve(
    gram: ndarray,
    rhs: ndarray,
    solution: ndarray,
    count: int,
    nonnegative: bool,
    band: int,
    work: ndarray,
) -> float:
    """Solve the first `count` problems exactly, and return their `gain`.

    Non-negativity is by block principal pivoting, from the variables that are positive in
    `solution`. A variable held at zero gets an inverse pivot of zero in `G = L D L'`, which
    drops it from the elimination with no branch. `G[a, b]` is zero where `a - b > band`.
    """
    n = len(solution)
    lower, unscaled, inverse, free = work, work[n + 1], work[n + 2], work[n + 3]
    zero, one = spread(0.0), spread(1.0)
    explained = zero
    for i in range(0, count, WIDTH):
        for a in range(n):
            positive = where_greater(load(solution, (a, i)), zero, one, zero)
            store(free, (a, 0), positive if nonnegative else one)
        for exchange in range(_MAX_EXCHANGES):
            pair = 0
            for a in range(n + 1):  # the right-hand side is eliminated as one more row
                diagonal = load(gram, (pair + a, i)) if a < n else zero
                pivot = diagonal
                first = max(a - band, 0) if a < n else 0
                for b in range(first, a):
                    entry = load(gram, (pair + b, i)) if a < n else load(rhs, (b, i))
                    for k in range(max(first, b - band), b):
                        entry = entry - load(unscaled, (k, 0)) * load(lower, (b, k, 0))
                    scaled = entry * load(inverse, (b, 0))
                    store(unscaled, (b, 0), entry)
                    store(lower, (a, b, 0), scaled)
                    pivot = pivot - entry * scaled
                if a < n:
                    reciprocal = load(free, (a, 0)) / pivot
                    floor = spread(_SINGULAR) * diagonal
                    store(inverse, (a, 0), where_greater(pivot, floor, reciprocal, zero))
                pair += a + 1

            lowest = one
            for a in range(n - 1, -1, -1):
                value = load(lower, (n, a, 0))
                for b in range(min(a + band, n - 1), a, -1):
                    value = value - load(lower, (b, a, 0)) * load(solution, (b, i))
                store(solution, (a, i), value)
                lowest = where_greater(value, zero, lowest, zero)
            if not nonnegative or total(lowest) == WIDTH:
                break

            violations = zero
            for a in range(n):
                target = load(rhs, (a, i))
                slope = _slope(gram, rhs, solution, a, i, band)
                was_free = load(free, (a, 0))
                rounding = spread(1e-26) * target * target
                rises = where_greater(slope * slope, rounding, one - was_free, zero)
                rises = where_greater(slope, zero, rises, zero)
                violates = where_greater(zero, load(solution, (a, i)), one, rises)
                if exchange >= _FULL_EXCHANGES:
                    violates = where_greater(violations, zero, zero, violates)
                store(free, (a, 0), where_greater(violates, zero, one - was_free, was_free))
                violations = violations + violates
            if total(violations) == 0:
                break

        for a in range(n):
            value = load(solution, (a, i))
            if nonnegative:
                value = where_greater(value, zero, value, zero)
                store(solution, (a, i), value)
            explained = explained + value * load(rhs, (a, i))
    return total(explained)


@lanes.kernel
def solve_dense(
    gram: ndarray, rhs: ndarray, solution: ndarray, count: int, nonnegative: bool, work: ndarray
) -> None:
    """`solve` for Gram matrices with no band, callable from Python."""
    solve(gram, rhs, solution, count, nonnegative, len(solution), work)


@lanes.inner_kernel
def coordinate_optimum(
    gram: ndarray, rhs: ndarray, solution: ndarray, count: int, a: int, nonnegative: bool
) -> None:
    """Move variable `a` of every problem to its optimum, with the other variables held."""
    zero = spread(0.0)
    for i in range(0, count, WIDTH):
        diagonal = load(gram, (pair_index(a, a), i))
        value = load(solution, (a, i)) + _slope(gram, rhs, solution, a, i, len(solution)) / diagonal
        value = where_greater(diagonal, zero, value, zero)
        store(solution, (a, i), where_greater(value, zero, value, zero) if nonnegative else value)


@lanes.inner_kernel
def gain(gram: ndarray, rhs: ndarray, solution: ndarray, count: int) -> float:
    """The sum of `2 r'x - x'Gx`: by how much `solution` lowers the sum of squares."""
    result = spread(0.0)
    for a in range(len(solution)):
        for i in range(0, count, WIDTH):
            slope = _slope(gram, rhs, solution, a, i, len(solution))
            result = result + load(solution, (a, i)) * (load(rhs, (a, i)) + slope)
    return total(result)
