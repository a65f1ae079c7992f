"""Contract a tensor with a factor in every mode but one.

This one operation gives both sides of the normal equations. The data, contracted with the
loadings, give the right-hand sides. The cell weights, contracted with the products of pairs of
loadings, give each row's Gram matrix, so missing cells are skipped exactly.

A tensor is held as a core with an optional basis in each mode. For data, a basis is a compression.
For weights it is exact: a scatter mask that all samples share is a core of one slab, with a row of
ones as the basis.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from trilinea.solvers import lanes
from trilinea.solvers.lanes import WIDTH, load, spread, store, total
from trilinea.solvers.products import all_rows, first_rows_of, multiply, multiply_transposed


class Tensor(NamedTuple):
    """A core, unfolded along one long mode (the lead), and its bases."""

    core: ndarray
    first_rows: ndarray  # of the core
    all_rows: ndarray  # the same for the bases
    order: ndarray  # the lead mode, the middle ones, and last the one that runs along lanes
    sizes: ndarray  # of the core, by mode
    lengths: ndarray  # of the tensor, by mode; a mode has a basis where the two differ
    bases: ndarray  # mode, core index, tensor index
    digits: ndarray  # for each run of the last mode in a row of `core`: its index in each mode


class Scratch(NamedTuple):
    """One thread's memory for contracting one tensor."""

    reduced: ndarray  # each mode's factor, in its basis
    partial: ndarray  # the core, contracted in the lead mode; all other modes share it
    stale: ndarray  # whether `partial` is out of date
    others: ndarray  # the Khatri-Rao product of all modes but the lead
    result: ndarray  # a contraction, before it leaves the basis


def pack(core: ndarray, bases: Mapping[int, ndarray], rows: ndarray | None = None) -> Tensor:
    """Lay out `core` for `contract`. `bases[mode]` has a row per core index, and is wide.

    `rows`, if given, is `core` already unfolded along mode 0 and padded; it saves a copy.
    """
    sizes = np.array(core.shape)
    lengths = np.array([bases[m].shape[1] if m in bases else n for m, n in enumerate(sizes)])
    if rows is not None and len(rows) >= 2 * WIDTH:
        lead, *middle, last = order = list(range(core.ndim))
        unfolded, first_rows = rows, all_rows(rows.shape[1])
    else:
        lead, last, *middle = np.argsort(-sizes, kind="stable").tolist()
        order = [lead, *middle, last]
        unfolded = lanes.pad(core.transpose(order).reshape(sizes[lead], -1))
        first_rows = first_rows_of(unfolded)
    stacked = lanes.zeros(core.ndim, max(map(len, bases.values()), default=0), int(lengths.max()))
    for mode, basis in bases.items():
        stacked[mode, : len(basis), : basis.shape[1]] = basis
    digits = np.zeros((math.prod(sizes[middle]), core.ndim), np.int64)
    digits[:, middle] = np.indices(sizes[middle].tolist()).reshape(len(middle), len(digits)).T
    return Tensor(
        unfolded,
        first_rows,
        all_rows(int(lengths.max())),
        np.array(order),
        sizes,
        lengths,
        stacked,
        digits,
    )


def scratch_for(tensor: Tensor, rows: int) -> Scratch:
    """Memory for contracting `tensor` with factors of `rows` rows."""
    longest = int(tensor.sizes.max())
    width = tensor.core.shape[1] + WIDTH  # the last run's lanes reach past its end
    return Scratch(
        lanes.zeros(len(tensor.sizes), rows, longest),
        lanes.zeros(rows, width),
        np.ones(1, np.bool_),
        lanes.zeros(rows, width),
        lanes.zeros(rows, longest),
    )


@lanes.inner_kernel
def set_factor(tensor: Tensor, scratch: Scratch, mode: int, factor: ndarray) -> None:
    """Use `factor` in `mode` from now on."""
    size, length = tensor.sizes[mode], tensor.lengths[mode]
    reduced = scratch.reduced[mode]
    if size < length:
        multiply_transposed(factor, tensor.bases[mode], tensor.all_rows, reduced, length, size)
    else:
        for row in range(len(factor)):
            for i in range(0, length, WIDTH):
                store(reduced, (row, i), load(factor, (row, i)))
    if mode == tensor.order[0]:
        scratch.stale[0] = True


@lanes.inner_kernel
def contract(tensor: Tensor, scratch: Scratch, mode: int, out: ndarray) -> None:
    """Contract every mode but `mode` with its factor. The padding of `out` becomes zero."""
    core, first_rows, every_row, order, sizes, lengths, bases, digits = tensor
    reduced, partial, stale, others, result = scratch
    lead, last = order[0], order[-1]
    size, length, run_length = sizes[mode], lengths[mode], sizes[last]
    if size == length:
        result = out
    if mode != lead and stale[0]:
        multiply(reduced[lead], core, first_rows, partial, sizes[lead], core.shape[1])
        stale[0] = False

    for row in range(len(out)):
        for i in range(0, size, WIDTH):
            store(result, (row, i), spread(0.0))
        for run in range(len(digits)):
            weight = 1.0
            for position in range(1, len(order) - 1):
                middle = order[position]
                if middle != mode:
                    weight *= reduced[middle, row, digits[run, middle]]
            start = run * run_length
            if mode == lead:
                for i in range(0, run_length, WIDTH):
                    store(others, (row, start + i), spread(weight) * load(reduced, (last, row, i)))
            elif mode == last:
                for i in range(0, run_length, WIDTH):
                    term = spread(weight) * load(partial, (row, start + i))
                    store(result, (row, i), load(result, (row, i)) + term)
            else:
                dot = spread(0.0)
                for i in range(0, run_length, WIDTH):
                    dot = dot + load(partial, (row, start + i)) * load(reduced, (last, row, i))
                result[row, digits[run, mode]] += weight * total(dot)
        if mode == last and size == length:  # those lanes took in the start of the next run
            for i in range(size, size + -size % WIDTH):
                result[row, i] = 0.0

    if mode == lead:
        multiply_transposed(others, core, first_rows, result, core.shape[1], size)
    if size < length:
        multiply(result, bases[mode], every_row, out, size, length)
