"""Sums of rows that are chosen at random, for permutation tests."""

import numpy as np
from numpy import ndarray

from trilinea.solvers.lanes import WIDTH, kernel, load, pad, spread, store, zeros

_DRAWS_AT_ONCE = 2**16


def random_sums(rows: ndarray, size: int, count: int, rng: np.random.Generator) -> ndarray:
    """`count` sums, each of `size` different rows."""
    sums, padded, order = zeros(count, rows.shape[1]), pad(rows), np.arange(len(rows))
    step = max(_DRAWS_AT_ONCE // max(size, 1), 1)
    for part in (sums[first : first + step] for first in range(0, count, step)):
        draws = rng.integers(0, 2**64, len(part) * size // 2 + 1, np.uint64).view(np.uint32)
        _add_up(padded, order, size, draws, part)
    return sums[:, : rows.shape[1]]


@kernel
def _add_up(rows: ndarray, order: ndarray, size: int, draws: ndarray, sums: ndarray) -> None:
    """The first steps of a Fisher-Yates shuffle choose the rows, from whatever order they have."""
    for n in range(len(sums)):
        for i in range(size):
            j = i + (np.int64(draws[n * size + i]) * (len(order) - i) >> 32)
            order[i], order[j] = order[j], order[i]
        for column in range(0, rows.shape[1], WIDTH):
            running = spread(0.0)
            for i in range(size):
                running = running + load(rows, (order[i], column))
            store(sums, (n, column), running)
