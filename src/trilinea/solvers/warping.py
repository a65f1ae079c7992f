"""The dynamic programme of time warping (DTW)."""

import math

import numpy as np
from numpy import ndarray

from trilinea.solvers import lanes
from trilinea.solvers.lanes import WIDTH, load, spread, store, where_greater

_DIAGONAL, _SIGNAL_ONLY, _REFERENCE_ONLY = 0, 1, 2


def dtw_path(
    signal: ndarray,
    reference: ndarray,
    first: ndarray,
    last: ndarray,
    widest: int,
    penalty: float,
    open_end: bool,
) -> tuple[ndarray, float, ndarray]:
    """The cheapest path through the squared distances of two point x channel arrays.

    Row `i` of `signal` may meet rows `first[i]` to `last[i]` of `reference`, which are `widest` at
    most; NaN in it costs nothing. Returns the path, its cost, and, if the end is open, where the
    cheapest path ends after each row.
    """
    n, m = len(signal), len(reference)
    memory = lanes.zeros(reference.shape[1] + 4, m + WIDTH + 1)
    work, totals, columns = memory[:2], memory[2:4], memory[4:]
    totals[:], columns[:, :m] = np.inf, reference.T
    steps = np.empty((n, lanes.padded(widest)), np.uint8)
    ends, path = np.empty(n * open_end, np.int64), np.empty((n + m, 2), np.int64)
    rows = np.array(signal, float, order="C")
    _accumulate(rows, columns, first, last, float(penalty), totals, steps, ends, work)
    end = int(ends[-1]) if open_end else m - 1
    start = _trace(steps, first, end, path)
    return path[start:].copy(), float(totals[(n - 1) % 2, end + 1]), ends


@lanes.inner_kernel
def _less(a: float, b: float) -> float:
    return a if a < b else b  # one instruction, unlike `min`


@lanes.kernel
def _accumulate(
    signal: ndarray,
    reference: ndarray,
    first: ndarray,
    last: ndarray,
    penalty: float,
    totals: ndarray,
    steps: ndarray,
    ends: ndarray,
    work: ndarray,
) -> None:
    """Fill `steps`. The two rows of `totals` take turns, and are shifted by one cell."""
    from_above, from_left, toll = work[0], work[1], spread(penalty)
    totals[1, 0] = 0.0
    for i in range(len(signal)):
        low, count = first[i], last[i] - first[i] + 1
        above, here = totals[1 - i % 2, low:], totals[i % 2, low:]
        for j in range(0, count, WIDTH):
            cost = spread(0.0)
            for channel in range(signal.shape[1]):
                if not math.isnan(signal[i, channel]):
                    gap = load(reference, (channel, low + j)) - spread(signal[i, channel])
                    cost = cost + gap * gap
            diagonal, straight = load(above, (j,)), load(above, (j + 1,)) + toll
            store(from_above, (j,), where_greater(diagonal, straight, straight, diagonal) + cost)
            store(from_left, (j,), cost + toll)
        # Only this loop depends on the cell before it, so it takes two cells at a time.
        here[0] = total = math.inf
        for pair in range((count + 1) // 2):
            j = 2 * pair
            here[j + 1] = _less(total + from_left[j], from_above[j])
            inside = _less(from_above[j] + from_left[j + 1], from_above[j + 1])
            here[j + 2] = total = _less(total + (from_left[j] + from_left[j + 1]), inside)
        here[count + 1] = math.inf
        if len(ends):
            best = 0
            for j in range(count):
                best = j if here[j + 1] < here[best + 1] else best
            ends[i] = low + best
        taken = steps[i]
        for j in range(-(-count // WIDTH) * WIDTH):  # whole lanes are quicker
            step = _SIGNAL_ONLY if above[j + 1] + penalty < above[j] else _DIAGONAL
            taken[j] = _REFERENCE_ONLY if here[j + 1] < from_above[j] else step


@lanes.kernel
def _trace(steps: ndarray, first: ndarray, end: int, path: ndarray) -> int:
    """Write the path backwards from the end of `path`, and return where it starts."""
    i, j, at = len(steps) - 1, end, len(path)
    while i >= 0 and j >= first[i]:
        at -= 1
        path[at, 0], path[at, 1] = i, j
        step = steps[i, j - first[i]]
        i -= step != _REFERENCE_ONLY
        j -= step != _SIGNAL_ONLY
    return at


def matched_means(values: ndarray, path: ndarray, points: int) -> tuple[ndarray, ndarray]:
    """For each point of the reference, the mean of the rows matched to it, and their middle."""
    means, middles = np.empty((points, values.shape[1])), np.empty(points)
    _average(np.array(values, float, order="C"), path, means, middles)
    return means, middles


@lanes.kernel
def _average(values: ndarray, path: ndarray, means: ndarray, middles: ndarray) -> None:
    first = 0
    for point in range(path[-1, 1] + 1, len(middles)):
        middles[point] = math.nan
        for channel in range(values.shape[1]):
            means[point, channel] = math.nan
    for at in range(len(path)):
        last, point = path[at, 0], path[at, 1]
        if at + 1 == len(path) or path[at + 1, 1] != point:
            middles[point] = (path[first, 0] + last) / 2
            for channel in range(values.shape[1]):
                total = count = 0.0
                for row in range(path[first, 0], last + 1):
                    if not math.isnan(values[row, channel]):
                        total, count = total + values[row, channel], count + 1
                means[point, channel] = total / count
            first = at + 1
