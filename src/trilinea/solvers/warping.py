"""The dynamic programmes of time warping (DTW) and correlation optimised warping (COW)."""

import math

import numpy as np
from numpy import ndarray

from trilinea.solvers import lanes
from trilinea.solvers.lanes import WIDTH, load, spread, store, where_greater

_DIAGONAL, _SIGNAL_ONLY, _REFERENCE_ONLY = 0, 1, 2
# A warp must gain this much correlation, so that rounding never bends a flat baseline.
_TIE = 1e-9
# Variation this small, against the signal's largest value, is rounding.
_FLAT = 1e-11
_BLOCK = 4 * WIDTH


def dtw_path(
    signal: ndarray,
    reference: ndarray,
    first: ndarray,
    last: ndarray,
    penalty: float,
    open_end: bool,
) -> tuple[ndarray, float, ndarray]:
    """The cheapest path through the squared distances of two point x channel arrays.

    Row `i` of `signal` may meet rows `first[i]` to `last[i]` of `reference`; NaN in it costs
    nothing. Returns the path, its cost, and where the cheapest path ends after each row.
    """
    n, m = len(signal), len(reference)
    columns = lanes.zeros(reference.shape[1], m + WIDTH)
    columns[:, :m] = reference.T
    steps = np.empty((n, lanes.padded(int((last - first).max()) + 1)), np.uint8)
    totals = np.full((2, m + WIDTH + 1), np.inf)
    ends, path = np.empty(n, np.int64), np.empty((n + m, 2), np.int64)
    rows = np.array(signal, float, order="C")
    work = lanes.zeros(2, m + WIDTH)
    _accumulate(rows, columns, first, last, float(penalty), totals, steps, ends, work)
    end = int(ends[-1]) if open_end else m - 1
    start = _trace(steps, first, end, path)
    return path[start:].copy(), float(totals[(n - 1) % 2, end + 1]), ends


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
        # Only this loop depends on the cell before it, so it does as little as it can.
        here[0] = total = least = math.inf
        best = 0
        for j in range(count):
            total = min(from_above[j], total + from_left[j])
            here[j + 1] = total
            if total < least:
                least, best = total, j
        ends[i] = low + best
        taken = steps[i]
        for j in range(count):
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


def cow_nodes(
    signal: ndarray, reference: ndarray, nodes: ndarray, slack: int, reach: ndarray
) -> ndarray:
    """The points of `signal` to move to `nodes`, for the highest sum of segment correlations.

    Both arrays are point x channel, of one shape, complete, and at most 1 in size. Node `k`
    may shift by `reach[k]`, and each segment's length may change by `slack`.
    """
    n, longest = len(signal), int(np.diff(nodes).max()) + slack
    # Starts and lengths that run off the end are computed with the rest, and never chosen.
    columns = lanes.zeros(signal.shape[1], n + longest + _BLOCK + 1)
    columns[:, :n] = signal.T
    width = 2 * int(reach.max()) + 1
    changes = np.array(sorted(range(-slack, slack + 1), key=abs))
    scales = lanes.zeros(len(changes), n + _BLOCK)
    chosen = np.zeros((len(nodes), width), np.int32)
    totals, products = lanes.zeros(2, width), lanes.zeros(width + _BLOCK)
    taps = np.empty((signal.shape[1], longest + 2))
    target = np.array(reference.T, float, order="C")
    _best_changes(columns, target, nodes, reach, changes, scales, taps, products, totals, chosen)
    shifts = np.zeros(len(nodes), np.int64)
    for k in range(len(nodes) - 1, 0, -1):
        shifts[k - 1] = shifts[k] - chosen[k, shifts[k] + reach[k]]
    return nodes + shifts


@lanes.inner_kernel
def _inverse_norms(
    signal: ndarray, span: int, length: int, low: int, high: int, scales: ndarray
) -> None:
    """For each start, one over the centred norm of `length` steps resampled to `span` steps."""
    for start in range(low, high, WIDTH):
        squares = spread(0.0)
        for channel in range(len(signal)):
            origin, sums = load(signal, (channel, start)), spread(0.0)
            for point in range(1, span + 1):
                place = point * (length / span)
                whole = int(place)
                left = load(signal, (channel, start + whole))
                rise = load(signal, (channel, start + whole + 1)) - left
                value = left - origin + spread(place - whole) * rise
                sums, squares = sums + value, squares + value * value
            squares = squares - sums * sums / spread(span + 1.0)
        store(scales, (start,), squares)
    part = scales[low:high]
    for at in range(len(part)):
        part[at] = 1 / math.sqrt(part[at]) if part[at] > _FLAT**2 else 0.0


@lanes.inner_kernel
def _fill_taps(reference: ndarray, start: int, span: int, length: int, taps: ndarray) -> float:
    """Spread a centred reference segment over `length` steps, and return its inverse norm.

    Resampling the signal and multiplying by the segment is then one short filter.
    """
    squares = 0.0
    for channel in range(len(reference)):
        segment, row, mean = reference[channel, start:], taps[channel], 0.0
        for point in range(span + 1):
            mean += segment[point] - segment[0]
        for at in range(length + 2):
            row[at] = 0.0
        for point in range(span + 1):
            value = segment[point] - segment[0] - mean / (span + 1)
            place = point * (length / span)
            whole = int(place)
            row[whole] += value * (1 - (place - whole))
            row[whole + 1] += value * (place - whole)
            squares += value * value
    return 1 / math.sqrt(squares) if squares > _FLAT**2 else 0.0


@lanes.inner_kernel
def _filter(
    signal: ndarray, taps: ndarray, length: int, start: int, count: int, products: ndarray
) -> None:
    for at in range(0, count, _BLOCK):
        a = b = c = d = spread(0.0)  # four sums at once hide each one's latency
        for channel in range(len(signal)):
            for tap in range(length + 1):
                weight, place = spread(taps[channel, tap]), start + at + tap
                a = a + weight * load(signal, (channel, place))
                b = b + weight * load(signal, (channel, place + WIDTH))
                c = c + weight * load(signal, (channel, place + 2 * WIDTH))
                d = d + weight * load(signal, (channel, place + 3 * WIDTH))
        store(products, (at,), a)
        store(products, (at + WIDTH,), b)
        store(products, (at + 2 * WIDTH,), c)
        store(products, (at + 3 * WIDTH,), d)


@lanes.kernel
def _best_changes(
    signal: ndarray,
    reference: ndarray,
    nodes: ndarray,
    reach: ndarray,
    changes: ndarray,
    scales: ndarray,
    taps: ndarray,
    products: ndarray,
    totals: ndarray,
    chosen: ndarray,
) -> None:
    """For each node and shift, the best change in length of the segment that ends there."""
    n, final = reference.shape[1], len(nodes) - 2
    for k in range(final + 1):
        span = nodes[k + 1] - nodes[k]
        for at in range(2 * reach[k + 1] + 1):
            totals[1 - k % 2, at] = -math.inf
        for index in range(len(changes)):
            change = changes[index]
            low = max(-reach[k], -reach[k + 1] - change)
            count = min(reach[k], reach[k + 1] - change) - low + 1
            start, length = nodes[k] + low, span + change
            # All segments but the last are equally long, and so share their norms.
            if k in (0, final):
                since, until = (start, start + count) if k == final else (0, n)
                _inverse_norms(signal, span, length, since, until, scales[index])
            inverse_norm = _fill_taps(reference, nodes[k], span, length, taps)
            _filter(signal, taps, length, start, count, products)
            scale, before = scales[index, start:], totals[k % 2, low + reach[k] :]
            end = low + change + reach[k + 1]
            after, choice = totals[1 - k % 2, end:], chosen[k + 1, end:]
            for at in range(count):
                total = before[at] + products[at] * scale[at] * inverse_norm
                better = total > after[at] + _TIE
                after[at] = total if better else after[at]
                choice[at] = change if better else choice[at]
