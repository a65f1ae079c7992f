"""The core consistency diagnostic."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy import ndarray

from trilinea.solvers.algebra import mode_product
from trilinea.solvers.observations import Observations
from trilinea.solvers.products import combine_rows

# Past these sizes the diagnostic would take longer than the fit, and is not worked out.
_MAX_UNKNOWNS = 3000
_MAX_DESIGN_CELLS = 50_000_000


def core_consistency(observed: Observations, factors: Sequence[ndarray]) -> float:
    """100 (1 - sum (G - I)^2 / sum G^2), as in the N-way toolbox (Bro and Kiers 2003).

    G is the least-squares Tucker core on the observed cells, with each component's size spread
    evenly over the modes, and I the core that PARAFAC assumes. Near 100, the data are trilinear at
    this rank. In organic matter it falls early, so a low value alone rules no rank out.
    """
    rank, ways = factors[0].shape[1], len(factors)
    norms = np.array([np.linalg.norm(factor, axis=0) for factor in factors])
    share = (norms.prod(axis=0) / observed.scale) ** (1 / ways)
    even = [f * share / np.where(n > 0, n, 1) for f, n in zip(factors, norms, strict=True)]
    # Orthonormal bases keep the normal equations well conditioned.
    bases = [np.linalg.qr(factor)[0] for factor in even]
    core = _least_squares_core(observed, bases)
    if core is None:
        return np.nan
    for mode, (factor, basis) in enumerate(zip(even, bases, strict=True)):
        core = mode_product(core, np.linalg.pinv(basis.T @ factor), mode)
    if not core.any():
        return np.nan
    misfit = core.copy()
    misfit[(np.arange(rank),) * ways] -= 1
    return float(100 * (1 - np.sum(misfit**2) / np.sum(core**2)))


def _least_squares_core(observed: Observations, bases: Sequence[ndarray]) -> ndarray | None:
    scores, cells = bases[0], observed.values.shape[1]
    core = combine_rows(scores.T, observed.rows)[:, :cells].reshape(-1, *observed.shape[1:])
    for mode in range(1, len(bases)):
        core = mode_product(core, bases[mode].T, mode)
    if observed.is_uniform():
        return core
    rank, per_slab = len(core), core[0].size
    shared = len(observed.patterns) == 1
    if (per_slab if shared else core.size) > _MAX_UNKNOWNS or cells * per_slab > _MAX_DESIGN_CELLS:
        return None

    design = reduce(np.kron, bases[1:])
    if shared:
        normal, rhs = (design.T * observed.patterns[0]) @ design, core.reshape(rank, -1).T
    else:
        products = np.zeros((len(observed.patterns), rank, rank))
        np.add.at(products, observed.pattern_of, scores[:, :, None] * scores[:, None, :])
        masks = observed.patterns
        if len(masks) > rank**2:  # summing over patterns first leaves fewer terms
            masks = products.reshape(len(masks), -1).T @ masks
            products = np.eye(rank**2).reshape(-1, rank, rank)
        grams = np.array([(design.T * mask) @ design for mask in masks])
        normal = np.tensordot(products, grams, (0, 0)).transpose(0, 2, 1, 3).reshape(core.size, -1)
        rhs = core.reshape(-1, 1)
    normal[np.diag_indices_from(normal)] += 1e-12 * normal.diagonal().max()  # for unobserved parts
    return np.linalg.solve(normal, rhs).T.reshape(core.shape)
