"""COW as its authors describe it, in plain NumPy: the check and the yardstick for the kernel."""

import numpy as np


def plain_cow(signal, reference, segment, slack):
    """The segments' borders in `signal`, and the sum of correlations that they give."""
    n = len(reference)
    signal, reference = signal.reshape(n, -1), reference.reshape(n, -1)
    count = (n - 1) // (segment - 1)
    nodes = [*range(0, count * (segment - 1), segment - 1), n - 1]
    best, origins = np.where(np.arange(n) == 0, 0, -np.inf), []
    for k in range(count):
        target = reference[nodes[k] : nodes[k + 1] + 1]
        target = (target - target.mean(axis=0)).ravel()
        span, reach = nodes[k + 1] - nodes[k], slack * (count - k - 1)
        reached = np.flatnonzero(best > -np.inf)
        totals, origin = np.full(n, -np.inf), np.zeros(n, int)
        for length in sorted(range(span - slack, span + slack + 1), key=lambda m: abs(m - span)):
            starts = reached[np.abs(reached + length - nodes[k + 1]) <= reach]
            places = np.linspace(0, length, span + 1)
            whole = np.minimum(places.astype(int), length - 1)
            left, right = signal[starts[:, None] + whole], signal[starts[:, None] + whole + 1]
            pieces = left + (places - whole)[:, None] * (right - left)
            pieces = (pieces - pieces.mean(axis=1, keepdims=True)).reshape(-1, len(target))
            norms = np.linalg.norm(pieces, axis=1) * np.linalg.norm(target)
            gains = best[starts] + pieces @ target / np.where(norms > 0, norms, np.inf)
            better = gains > totals[starts + length] + 1e-9
            totals[starts[better] + length] = gains[better]
            origin[starts[better] + length] = starts[better]
        best = totals
        origins.append(origin)
    borders = [n - 1]
    for origin in reversed(origins):
        borders.append(origin[borders[-1]])
    return np.array(borders[::-1]), best[-1]
