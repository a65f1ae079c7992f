"""PARAFAC2's own step: the best orthonormal basis for each slab, and the slab in that basis."""

import math

import numpy as np
from numpy import ndarray

from trilinea.solvers import lanes
from trilinea.solvers.lanes import WIDTH, load, spread, store, total
from trilinea.solvers.products import all_rows, multiply, multiply_transposed

# A score of zero would leave a direction of the basis open, and its component could not return.
_LEAST_SCORE = 1e-8
_ORTHOGONAL = 1e-26
_MAX_JACOBI_SWEEPS = 30


class Procrustes:
    """One thread's memory for slabs of one shape.

    Attributes
    ----------
    slabs : slab x point x channel; it may be written to.
    bases, projected : slab x component x point, and slab x component x channel.
    """

    def __init__(self, slabs: ndarray, rank: int) -> None:
        count, points, channels = slabs.shape
        self._spectra = lanes.zeros(rank, channels)
        padded, bases, projected = (
            lanes.pad(slabs),
            lanes.zeros(count, rank, points),
            lanes.zeros(count, rank, channels),
        )
        work = lanes.zeros(2, rank, lanes.padded(points) + rank)
        self._arguments = (
            padded,
            self._spectra,
            all_rows(channels),
            channels,
            bases,
            projected,
            work,
        )
        self.slabs, self.bases, self.projected = (
            padded[..., :channels],
            bases[..., :points],
            projected[..., :channels],
        )

    def run(self, scores: ndarray, shape: ndarray, spectra: ndarray) -> None:
        """For slabs modelled as `basis @ shape @ diag(scores[k]) @ spectra.T`."""
        self._spectra[:, : len(spectra)] = spectra.T
        _project(*self._arguments, np.ascontiguousarray(scores), np.ascontiguousarray(shape))


@lanes.kernel
def _project(
    slabs: ndarray,
    spectra: ndarray,
    first_rows: ndarray,
    channels: int,
    bases: ndarray,
    projected: ndarray,
    work: ndarray,
    scores: ndarray,
    shape: ndarray,
) -> None:
    rank, points, width = len(shape), slabs.shape[1], bases.shape[2]
    crossed, rows = work[0], work[1]
    for k in range(len(slabs)):
        multiply_transposed(spectra, slabs[k], first_rows, crossed, channels, points)
        least = 1e-100
        for r in range(rank):
            least = max(least, _LEAST_SCORE * abs(scores[k, r]))
        for q in range(rank):
            for i in range(0, width, WIDTH):
                value = spread(0.0)
                for r in range(rank):
                    score = scores[k, r] if abs(scores[k, r]) > least else least
                    value = value + spread(shape[q, r] * score) * load(crossed, (r, i))
                store(rows, (q, i), value)
            for r in range(rank):
                rows[q, width + r] = q == r
        _make_orthonormal(rows, width)
        for q in range(rank):
            for i in range(0, width, WIDTH):
                value = spread(0.0)
                for r in range(rank):
                    value = value + spread(rows[r, width + q]) * load(rows, (r, i))
                store(bases, (k, q, i), value)
        multiply(bases[k], slabs[k], first_rows, projected[k], points, channels)


@lanes.inner_kernel
def _dot(rows: ndarray, a: int, b: int, width: int) -> float:
    products = spread(0.0)
    for i in range(0, width, WIDTH):
        products = products + load(rows, (a, i)) * load(rows, (b, i))
    return total(products)


@lanes.inner_kernel
def _make_orthonormal(rows: ndarray, width: int) -> None:
    """One-sided Jacobi on the first `width` columns. The rest turn along, and record the turns."""
    for _ in range(_MAX_JACOBI_SWEEPS):
        turned = False
        for a in range(len(rows)):
            for b in range(a):
                first, second = _dot(rows, a, a, width), _dot(rows, b, b, width)
                shared = _dot(rows, a, b, width)
                if shared * shared <= _ORTHOGONAL * first * second:
                    continue
                turned, gap = True, second - first
                root = math.copysign(math.sqrt(gap * gap + 4 * shared * shared), gap)
                tangent = 2 * shared / (gap + root)
                cosine = 1 / math.sqrt(1 + tangent * tangent)
                keep, mix = spread(cosine), spread(cosine * tangent)
                for i in range(0, rows.shape[1], WIDTH):
                    upper, lower = load(rows, (a, i)), load(rows, (b, i))
                    store(rows, (a, i), keep * upper - mix * lower)
                    store(rows, (b, i), mix * upper + keep * lower)
        if not turned:
            break
    for a in range(len(rows)):
        squares = _dot(rows, a, a, width)
        scale = spread(1 / math.sqrt(squares) if squares > 0 else 0.0)
        for i in range(0, width, WIDTH):
            store(rows, (a, i), scale * load(rows, (a, i)))
