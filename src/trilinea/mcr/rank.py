"""How many components the data hold."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy import ndarray

from trilinea.diagnostics.influence import leverage
from trilinea.errors import TrilineaError
from trilinea.mcr.runs import Runs
from trilinea.solvers.algebra import leading_directions, reconstruct
from trilinea.solvers.constraints import Constraint
from trilinea.solvers.cp import Engine
from trilinea.solvers.observations import Observations
from trilinea.solvers.starts import svd_start

MAX_COMPONENTS = 30
# Singular values come from cross-products, so below this share of the largest they are rounding.
ROUNDING = 3e-7
_SLIGHT = 0.005


@dataclass(frozen=True)
class ChemicalRank:
    """An estimate of the chemical rank.

    Attributes
    ----------
    rank : how many singular values stand above `threshold`.
    singular_values : of all runs together.
    by_run : each run's own rank. Where it is below the number of species in the run, the run is
        rank deficient, and cannot be resolved alone.
    """

    rank: int
    singular_values: ndarray
    threshold: float
    by_run: dict[str, int]


def chemical_rank(data: Any, *, floor: float = _SLIGHT, augment: str = "rows") -> ChemicalRank:
    """Count the singular values that stand clear of the noise.

    The noise is evened out over rows and channels, and taken at the level
    that the median singular value implies (Gavish and
    Donoho 2014). Drift and noise that grows with the signal stand above that too, so a value must
    also exceed the share `floor` of the largest. Lower it to look for a trace species.
    """
    if not isinstance(floor, Real) or not 0 <= floor < 1:
        raise TrilineaError(f"floor is a share from 0 to below 1, not {floor!r}")
    runs = Runs.of(data, augment=augment)
    whole = _estimate(runs.values, floor)
    blocks = runs.blocks()
    if len(blocks) == 1:
        return replace(whole, by_run=dict.fromkeys(blocks, whole.rank))
    by_run = {name: _estimate(runs.values[block], floor).rank for name, block in blocks.items()}
    return replace(whole, by_run=by_run)


def check_count(count: Any, shape: tuple[int, ...]) -> None:
    """Refuse a number of components that no matrix of this shape can hold."""
    most = min(*shape, MAX_COMPONENTS)
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or not 0 < count <= most:
        raise TrilineaError(
            f"n_components must be a whole number from 1 to {most} for data of shape {shape}; "
            f"got {count!r}"
        )


def complete(runs: Runs, count: int | None) -> tuple[ndarray, int]:
    """The data with their gaps filled, and `count`, which defaults to the chemical rank."""
    values = runs.values
    if count is None:
        count = min(max(_estimate(values).rank, 1), MAX_COMPONENTS)
    check_count(count, values.shape)
    if count not in runs.filled:
        runs.filled[count] = values if runs.cell_weights is None else _filled(values, count)
    return runs.filled[count], count


def singular_values(matrix: ndarray) -> ndarray:
    """All of them, largest first; of each matrix, for a stack."""
    wide = matrix if matrix.shape[-2] < matrix.shape[-1] else matrix.mT
    return roots_of_eigenvalues(wide @ wide.mT)


def roots_of_eigenvalues(gram: ndarray) -> ndarray:
    """The singular values of the matrix that has these cross-products."""
    return np.sqrt(np.maximum(np.linalg.eigvalsh(gram)[..., ::-1], 0))


def _filled(matrix: ndarray, rank: int) -> ndarray:
    gaps = np.isnan(matrix)
    if not gaps.any():
        return matrix
    engine = Engine(rank, [Constraint("none")] * 2, {}, 1e-6, 100)
    start = svd_start(np.nan_to_num(matrix), rank)
    model = reconstruct(engine.fit(Observations(matrix), 1, 0, first_start=start).factors)
    # A row with few cells can send the model far outside the data.
    return np.where(gaps, model.clip(np.nanmin(matrix), np.nanmax(matrix)), matrix)


def _estimate(matrix: ndarray, floor: float = _SLIGHT) -> ChemicalRank:
    # Empty rows and channels would pull the median to zero.
    signal = np.abs(matrix) > 0
    if not signal.any():
        return ChemicalRank(0, np.zeros(1), 0.0, {})
    matrix = matrix[signal.any(axis=1)][:, signal.any(axis=0)]
    aspect = min(matrix.shape) / max(matrix.shape)
    factor = float(np.polyval([0.56, -0.95, 1.82, 1.43], aspect))
    for rank in range(1, min(*matrix.shape, MAX_COMPONENTS) + 1):
        # Gaps that are filled at too high a rank would confirm that rank.
        filled = _filled(matrix, rank)
        values = singular_values(filled)
        threshold = float(max(factor * np.median(values), max(floor, ROUNDING) * values[0]))
        count = int(np.sum(values > threshold))
        if filled is matrix or count <= rank:
            break
    if (
        1 < count < len(values) // 2
        and (fewer := _count_under_even_noise(filled, count, factor)) < count
    ):
        count, threshold = fewer, float(np.sqrt(values[fewer - 1] * values[fewer]))
    return ChemicalRank(count, values, threshold, {})


def _count_under_even_noise(matrix: ndarray, count: int, factor: float) -> int:
    """Count again with rows and channels scaled to like noise; noisy ones pass for components."""
    for _ in range(3):
        basis = leading_directions(matrix, count + 2)[0][:count]
        spectra = basis @ matrix
        squares = (matrix - basis.T @ spectra) ** 2
        # A surplus component fits the noisiest channel, which must not then look quiet.
        squares /= np.maximum(1 - leverage(spectra.T), 0.01) ** 2
        for axis in (0, 1):
            levels = squares.mean(axis, keepdims=True)
            levels = np.maximum(levels / (np.median(levels) or 1), 0.01)
            matrix, squares = matrix / np.sqrt(levels), squares / levels
        values = singular_values(matrix)
        if (found := max(int(np.sum(values > factor * np.median(values))), 1)) >= count:
            break
        count = found
    return count
