"""One mode's least-squares step under a `Constraint`, for callers that loop in Python.

Arrays are laid out as in `profiles`.
"""

import numpy as np
from numpy import ndarray

from trilinea.solvers import constraints, lanes, least_squares
from trilinea.solvers.constraints import Constraint, Shapes
from trilinea.solvers.profiles import solve_points


def improve_loadings(
    gram: ndarray, rhs: ndarray, current: ndarray, free: ndarray, constraint: Constraint
) -> ndarray:
    """Loadings that obey `constraint` and fit no worse. Only the `free` components move."""
    rank, length = current.shape
    if constraint.name in ("none", "nonnegative"):
        signs = np.full(rank, constraint.name == "nonnegative")
        return solve_points(gram, rhs, current, free[:, None], signs)
    codes, shapes = constraints.prepare([constraint], [length], ~free[None])
    pairs, rows = lanes.zeros(rank * (rank + 1) // 2, length), lanes.pad(current)
    pairs[:, :length] = gram[np.tri(rank, dtype=bool)]
    _improve(pairs, lanes.pad(rhs), rows, length, codes[0], shapes, least_squares.workspace(rank))
    return rows[:, :length]


@lanes.kernel
def _improve(
    gram: ndarray,
    rhs: ndarray,
    rows: ndarray,
    length: int,
    code: int,
    shapes: Shapes,
    work: ndarray,
) -> None:
    constraints.improve(gram, rhs, rows, length, 0, code, False, shapes, work)
