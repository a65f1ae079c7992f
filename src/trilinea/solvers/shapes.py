"""Exact weighted least squares for one profile under a constraint on its shape.

Each function replaces `profile[:n]` by the feasible `x` that minimises
`sum(weights * (x - profile) ** 2)`. Both shapes are also non-negative.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from trilinea.solvers import lanes, least_squares
from trilinea.solvers.least_squares import pair_index


class Spline(NamedTuple):
    """Cubic B-splines, of which four overlap at any point, and memory to fit with them."""

    first: ndarray  # for each point, the first spline that covers it
    values: ndarray  # for each point, those four splines' values
    gram: ndarray
    rhs: ndarray
    coefficients: ndarray
    work: ndarray


def spline(positions: ndarray, intervals: int) -> Spline:
    """Splines on evenly spaced knots that span `positions`."""
    span = np.ptp(positions) or 1.0
    scaled = (positions - positions.min()) / span * intervals
    first = np.minimum(scaled.astype(np.int64), intervals - 1)
    t = scaled - first
    rising, falling = 4 - 6 * t**2 + 3 * t**3, 4 - 6 * (1 - t) ** 2 + 3 * (1 - t) ** 3
    values = np.column_stack([(1 - t) ** 3, rising, falling, t**3]) / 6
    size = intervals + 3
    gram, rhs = lanes.zeros(size * (size + 1) // 2, 1), lanes.zeros(size, 1)
    return Spline(first, values, gram, rhs, lanes.zeros(size, 1), least_squares.workspace(size))


@lanes.inner_kernel
def make_smooth(profile: ndarray, weights: ndarray, n: int, basis: Spline) -> None:
    """Fit a sum of the splines with non-negative coefficients."""
    first, values, gram, rhs, coefficients, work = basis
    for a in range(len(rhs)):
        for b in range(max(a - 3, 0), a + 1):
            gram[pair_index(a, b), 0] = 0.0
        rhs[a, 0] = 0.0
        coefficients[a, 0] = 1.0
    for i in range(n):
        for a in range(4):
            weighted = weights[i] * values[i, a]
            rhs[first[i] + a, 0] += weighted * profile[i]
            for b in range(a + 1):
                gram[pair_index(first[i] + a, first[i] + b), 0] += weighted * values[i, b]
    # Literals would have numba compile the solver a second time.
    least_squares.solve(gram, rhs, coefficients, np.int64(1), np.bool_(True), np.int64(3), work)
    for i in range(n):
        profile[i] = 0.0
        for a in range(4):
            profile[i] += values[i, a] * coefficients[first[i] + a, 0]


def unimodal_workspace(n: int) -> ndarray:
    """Scratch memory for `make_unimodal`."""
    return np.zeros((2, 4, n + 1))


@lanes.inner_kernel
def make_unimodal(profile: ndarray, weights: ndarray, n: int, work: ndarray) -> None:
    """Fit a profile that rises and then falls, in linear time (Stout 2008).

    Pooling adjacent violators from one end gives the best rising fit to every prefix on the way.
    The same from the other end gives every suffix, and the best cut joins the two.
    """
    # Entry k describes the last pool of the fit to the first k points from that end.
    level, mass, before, gain = 0, 1, 2, 3
    for side in range(2):
        pools = work[side]
        for k in range(1, n + 1):
            i = n - k if side else k - 1
            weight = max(weights[i], 1e-300)  # an unobserved point follows its neighbours
            mean, start = profile[i], k - 1
            while start > 0 and pools[level, start] >= mean:
                weight += pools[mass, start]
                mean += (pools[level, start] - mean) * (pools[mass, start] / weight)
                start = int(pools[before, start])
            pools[level, k], pools[mass, k], pools[before, k] = mean, weight, start
            pools[gain, k] = pools[gain, start] + (weight * mean * mean if mean > 0 else 0.0)

    cut = 0
    for k in range(n + 1):
        if work[0, gain, k] + work[1, gain, n - k] > work[0, gain, cut] + work[1, gain, n - cut]:
            cut = k
    for side in range(2):
        end = n - cut if side else cut
        while end > 0:
            start = int(work[side, before, end])
            for k in range(start, end):
                profile[n - 1 - k if side else k] = max(work[side, level, end], 0.0)
            end = start
