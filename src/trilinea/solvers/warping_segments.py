"""The dynamic programme of correlation optimised warping (COW).

Resampling is linear, so a resampled segment's product with the reference, its sum and its sum of
squares are each a short filter, which runs over all the segment's possible starts at once.
"""

import math

import numpy as np
from numpy import ndarray

from trilinea.solvers import lanes
from trilinea.solvers.lanes import WIDTH, load, spread, store

# A warp must gain this much correlation, so that rounding never bends a flat baseline.
_TIE = 1e-9
# A segment is flat if centring leaves less than this share of its sum of squares.
_FLAT = 1e-11
# Against signals of size 1, a smaller sum of squares is the tail of a simulated peak.
_NOTHING = 1e-22
_BLOCK = 4 * WIDTH


def cow_nodes(
    signal: ndarray, reference: ndarray, nodes: ndarray, slack: int, reach: ndarray
) -> ndarray:
    """The points of `signal` to move to `nodes`, for the highest sum of segment correlations.

    Both arrays are point x channel, of one shape, and complete. Node `k` may shift by `reach[k]`,
    and each segment's length may change by `slack`. Only the last segment may differ in length.
    """
    (n, channels), longest = signal.shape, int(np.diff(nodes).max()) + slack
    # Starts and lengths that run off the end are computed with the rest, and never chosen.
    rows = lanes.zeros(channels + 2, n + longest + _BLOCK + 1)
    values = _standard(signal)
    rows[:channels, :n] = values.T
    rows[-2, :n] = np.einsum("ij,ij->i", values, values)
    rows[-1, : n - 1] = np.einsum("ij,ij->i", values[:-1], values[1:])
    changes = np.array(sorted(range(-slack, slack + 1), key=abs))
    scales, sums = lanes.zeros(len(changes), n + _BLOCK), lanes.zeros(2, n + _BLOCK)
    chosen = np.zeros((len(nodes), 2 * int(reach.max()) + 1), np.int32)
    totals = lanes.zeros(2, chosen.shape[1])
    taps, segment = np.empty((max(channels, 3), longest + 2)), np.empty((channels, longest + 1))
    target = np.ascontiguousarray(_standard(reference).T)
    _best_changes(
        rows, target, nodes, reach, changes, (scales, sums, taps, segment, totals), chosen
    )
    shifts = np.zeros(len(nodes), np.int64)
    for k in range(len(nodes) - 1, 0, -1):
        shifts[k - 1] = shifts[k] - chosen[k, shifts[k] + reach[k]]
    return nodes + shifts


def _standard(values: ndarray) -> ndarray:
    centred = values - values[0]
    centred /= max(centred.max(), -centred.min()) or 1
    return centred


@lanes.inner_kernel
def _filter(
    signal: ndarray, taps: ndarray, length: int, start: int, count: int, products: ndarray
) -> None:
    for at in range(0, count, _BLOCK):
        a = b = c = d = spread(0.0)  # four sums at once hide each one's latency
        for channel in range(len(signal)):
            # Taps that lie a lane's width apart share three of their four loads.
            for first in range(min(WIDTH, length + 1)):
                place = start + at + first
                p, q = load(signal, (channel, place)), load(signal, (channel, place + WIDTH))
                r = load(signal, (channel, place + 2 * WIDTH))
                tap = first
                while tap <= length:
                    s = load(signal, (channel, start + at + tap + 3 * WIDTH))
                    weight = spread(taps[channel, tap])
                    a, b, c, d = a + weight * p, b + weight * q, c + weight * r, d + weight * s
                    p, q, r, tap = q, r, s, tap + WIDTH
        store(products, (at,), a)
        store(products, (at + WIDTH,), b)
        store(products, (at + 2 * WIDTH,), c)
        store(products, (at + 3 * WIDTH,), d)


@lanes.inner_kernel
def _inverse_norms(
    rows: ndarray, span: int, length: int, start: int, scales: ndarray, sums: ndarray, taps: ndarray
) -> None:
    """From `start` on, one over the centred norm of `length` steps resampled to `span` steps."""
    for at in range(length + 2):
        taps[0, at] = taps[1, at] = taps[2, at] = 0.0
    for point in range(span + 1):
        place = point * (length / span)
        whole = int(place)
        right, left = place - whole, 1 - (place - whole)
        taps[0, whole] += left * left
        taps[0, whole + 1] += right * right
        taps[1, whole] += 2 * left * right
        taps[2, whole] += left
        taps[2, whole + 1] += right
    count, squares, plain = len(scales), sums[0], sums[1]
    _filter(rows[-2:], taps, length, start, count, squares)
    for at in range(count):
        scales[at] = squares[at]
    for channel in range(len(rows) - 2):
        _filter(rows[channel : channel + 1], taps[2:], length, start, count, plain)
        for at in range(count):
            scales[at] -= plain[at] * plain[at] * (1 / (span + 1))
    for at in range(count):
        varies = scales[at] > _FLAT * squares[at] + _NOTHING
        scales[at] = 1 / math.sqrt(scales[at]) if varies else 0.0


@lanes.inner_kernel
def _centre(reference: ndarray, start: int, span: int, segment: ndarray) -> float:
    """Write a centred segment of the reference, and return one over its norm."""
    squares = raw = 0.0
    for channel in range(len(reference)):
        values, mean = reference[channel, start:], 0.0
        for point in range(span + 1):
            mean += values[point] / (span + 1)
        for point in range(span + 1):
            segment[channel, point] = values[point] - mean
            squares += segment[channel, point] ** 2
        raw += mean * mean * (span + 1)
    return 1 / math.sqrt(squares) if squares > _FLAT * raw + _NOTHING else 0.0


@lanes.inner_kernel
def _fill_taps(segment: ndarray, span: int, length: int, taps: ndarray) -> None:
    """Spread a segment of `span` steps over `length` steps: the transpose of resampling."""
    for channel in range(len(segment)):
        for at in range(length + 2):
            taps[channel, at] = 0.0
    for point in range(span + 1):
        place = point * (length / span)
        whole = int(place)
        for channel in range(len(segment)):
            right = segment[channel, point] * (place - whole)
            taps[channel, whole] += segment[channel, point] - right
            taps[channel, whole + 1] += right


@lanes.kernel
def _best_changes(
    rows: ndarray,
    reference: ndarray,
    nodes: ndarray,
    reach: ndarray,
    changes: ndarray,
    work: tuple[ndarray, ...],
    chosen: ndarray,
) -> None:
    """For each node and shift, the best change in length of the segment that ends there.

    `rows` holds the signal's channels, the sum of their squares, and of neighbours' products.
    """
    scales, sums, taps, segment, totals = work
    n, final, products = reference.shape[1], len(nodes) - 2, sums[0]
    for k in range(final + 1):
        span = nodes[k + 1] - nodes[k]
        inverse_norm = _centre(reference, nodes[k], span, segment)
        for at in range(2 * reach[k + 1] + 1):
            totals[1 - k % 2, at] = -math.inf
        for index in range(len(changes)):
            change = changes[index]
            low = max(-reach[k], -reach[k + 1] - change)
            count = max(min(reach[k], reach[k + 1] - change) - low + 1, 0)
            start, length = nodes[k] + low, span + change
            # All segments but the last are equally long, and so share their norms.
            if k in (0, final):
                since, until = (start, start + count) if k == final else (0, n)
                _inverse_norms(rows, span, length, since, scales[index, since:until], sums, taps)
            _fill_taps(segment, span, length, taps)
            _filter(rows[:-2], taps, length, start, count, products)
            scale, before = scales[index, start:], totals[k % 2, low + reach[k] :]
            end = low + change + reach[k + 1]
            after, choice = totals[1 - k % 2, end:], chosen[k + 1, end:]
            for at in range(count):
                total = before[at] + products[at] * scale[at] * inverse_norm
                better = total > after[at] + _TIE
                after[at] = total if better else after[at]
                choice[at] = change if better else choice[at]
