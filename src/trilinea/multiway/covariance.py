"""Partial least squares on arrays: components that covary most with the responses."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from trilinea.multiway.cores import contract, orthogonal_sweep, truncated_start
from trilinea.multiway.linear import principal_axes, regress
from trilinea.solvers.algebra import blocks

Shapes = Sequence[tuple[int, ...]]
_SETTLED = 1e-12
_MAX_PASSES = 500
# A covariance or a score this much smaller than the first is rounding: the data are used up.
_USED_UP = 1e-11
_FILLING_PASSES = 30
_FILLED = 1e-3


class Components(NamedTuple):
    """A PLS model of centred data. Every array has a row per component.

    Attributes
    ----------
    weights : of unit length; the usual scores are the data times these.
    profiles : for each block and each of its modes, the vectors whose product is its weights.
    scores : orthonormal, and spanning the same as the usual ones for any count of components.
    rotations : what gives `scores` from the data.
    loadings, y_loadings : what gives the data and the responses from `scores`.
    """

    weights: ndarray
    profiles: list[list[ndarray]]
    scores: ndarray
    rotations: ndarray
    loadings: ndarray
    y_loadings: ndarray


def spans(shapes: Shapes) -> list[slice]:
    """The columns of each block, when they are unfolded and put side by side."""
    return [slice(*pair) for pair in pairwise([0, *accumulate(map(math.prod, shapes))])]


def extract(rows: ndarray, y: ndarray, shapes: Shapes, count: int) -> Components:
    """Fit centred `rows`, which hold blocks of these `shapes`, to centred `y`.

    Only the covariance is deflated, so a component takes one pass over the data. Components
    that the data cannot support are zero.
    """
    weights, rotations, loadings = np.zeros((3, count, rows.shape[1]))
    scores, y_loadings = np.zeros((count, len(rows))), np.zeros((count, y.shape[1]))
    profiles = [[np.zeros((count, length)) for length in shape] for shape in shapes]
    covariance, columns = y.T @ rows, spans(shapes)
    least, first = _USED_UP**2 * np.vdot(covariance, covariance), 0.0
    for a in range(count):
        if np.vdot(covariance, covariance) <= least:
            break
        weight, vectors = _strongest(covariance, shapes, columns)
        overlap = loadings[:a] @ weight
        rotation = weight - overlap @ rotations[:a]
        score, loading = np.empty(len(rows)), np.zeros(rows.shape[1])
        for block in blocks(rows):  # the second product finds the block in the cache
            score[block] = rows[block] @ rotation
            loading += score[block] @ rows[block]
        overlap = scores[:a] @ score  # rounding, which would otherwise build up
        score, rotation = score - overlap @ scores[:a], rotation - overlap @ rotations[:a]
        size = math.sqrt(score @ score)
        if size <= _USED_UP * (first := first or size):
            break
        weights[a], scores[a], rotations[a] = weight, score / size, rotation / size
        loadings[a], y_loadings[a] = (loading - overlap @ loadings[:a]) / size, scores[a] @ y
        covariance -= y_loadings[a, :, None] * loadings[a]
        for block, found in zip(profiles, vectors, strict=True):
            for profile, vector in zip(block, found, strict=True):
                profile[a] = vector
    return Components(weights, profiles, scores, rotations, loadings, y_loadings)


def _strongest(
    covariance: ndarray, shapes: Shapes, columns: list[slice]
) -> tuple[ndarray, list[list[ndarray]]]:
    """The weights, of rank one in each block, whose score covaries most with the responses."""
    several = len(covariance) > 1
    mix = principal_axes(covariance, 1)[:, 0] if several else np.ones(1)
    mix = mix if mix[np.abs(mix).argmax()] > 0 else -mix
    for _ in range(_MAX_PASSES):
        target = mix @ covariance
        found = [
            _rank_one(target[span].reshape(shape))
            for span, shape in zip(columns, shapes, strict=True)
        ]
        weight = np.concatenate([size * reduce(np.multiply.outer, v).ravel() for size, v in found])
        weight /= math.sqrt(weight @ weight) or 1
        if not several:
            break
        before, mix = mix, covariance @ weight
        mix /= math.sqrt(mix @ mix)
        if 1 - before @ mix < _SETTLED**1.25:
            break
    return weight, [vectors for _, vectors in found]


def _rank_one(array: ndarray) -> tuple[float, list[ndarray]]:
    """The size and the unit vectors of the nearest array of rank one. The first has the sign."""
    if array.ndim == 1:
        vectors = [array]
    elif array.ndim == 2:
        last = principal_axes(array.T, 1)[:, 0]
        last = last if last.sum() >= 0 else -last
        vectors = [array @ last, last]
    else:
        factors, size = truncated_start(array, [1] * array.ndim), 0.0
        for _ in range(_MAX_PASSES):
            before, size = size, abs(orthogonal_sweep(array, factors).item())
            if size - before <= _SETTLED * size:
                break
        factors = [factor if factor.sum() >= 0 else -factor for factor in factors]
        vectors = [factor.ravel() for factor in [contract(array, factors, 0), *factors[1:]]]
    size = math.sqrt(vectors[0] @ vectors[0])
    return size, [vectors[0] / (size or 1), *vectors[1:]]


def completed(rows: ndarray, loadings: ndarray, ridge: float) -> ndarray:
    """Centred rows with their gaps filled by what their other cells lead one to expect.

    `ridge` is the residual variance of a cell over the variance of a score. It draws the scores of
    a row with few cells towards the mean.
    """
    gaps = np.isnan(rows)
    if not (some := gaps.any(axis=1)).any():
        return rows
    filled = rows.copy()
    filled[some] = np.where(
        gaps[some], regress(rows[some], loadings, ridge=ridge) @ loadings, rows[some]
    )
    return filled


def extract_with_gaps(
    rows: ndarray, y: ndarray, shapes: Shapes, count: int
) -> tuple[Components, ndarray, float]:
    """`extract`, filling the gaps from the model until they settle.

    Also returns the mean of the filled rows, which `rows` then have no more, and their `ridge`.
    """
    gaps = np.isnan(rows)
    filled, shift = np.where(gaps, 0, rows), np.zeros(rows.shape[1])
    for _ in range(_FILLING_PASSES):
        found = extract(filled, y, shapes, count)
        ridge = ridge_of(np.vdot(filled, filled), found.loadings, np.sum(~gaps) / len(rows))
        before, filled = filled, completed(rows - shift, found.loadings, ridge)
        shift = shift + (mean := filled.mean(axis=0))
        filled -= mean
        if np.linalg.norm((filled - before)[gaps]) <= _FILLED * np.linalg.norm(filled[gaps]):
            break
    return extract(filled, y, shapes, count), shift, ridge


def ridge_of(total: float, loadings: ndarray, cells: float) -> float:
    """The `ridge` for a model that leaves part of the sum of squares `total`, in so many cells."""
    return max(total - np.vdot(loadings, loadings), 1e-12 * total) / cells
