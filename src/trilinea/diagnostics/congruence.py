"""How alike spectra are. Loadings have a column per component."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from trilinea.solvers.algebra import unit_columns

EQUAL = 0.95


def tucker_congruence(first: ndarray, second: ndarray) -> ndarray:
    """The uncentred cosine of each column of `first` with each column of `second`.

    0.95 and over is read as "equal", and 0.85 to 0.94 as "fair" (Lorenzo-Seva and ten Berge 2006).
    """
    return unit_columns(first).T @ unit_columns(second)


def shape_sensitive_congruence(first: ndarray, second: ndarray, wavelengths: ndarray) -> ndarray:
    """Tucker congruence less |peak shift| / range and |area difference| / range.

    Spectra are scaled to a maximum of 1, and all lengths are in nm (Wünsch et al. 2019). It tells
    apart broad, smooth spectra that Tucker congruence calls equal.
    """

    def peaks_and_areas(loadings: ndarray) -> ndarray:
        tops = loadings.max(axis=0)
        areas = np.trapezoid(loadings, wavelengths, axis=0) / np.where(tops > 0, tops, 1)
        return np.array([wavelengths[loadings.argmax(axis=0)], areas])

    gaps = np.abs(peaks_and_areas(first)[:, :, None] - peaks_and_areas(second)[:, None, :])
    return tucker_congruence(first, second) - gaps.sum(axis=0) / np.ptp(wavelengths)


def match_components(first: Sequence[ndarray], second: Sequence[ndarray]) -> ndarray:
    """For each component of `first`, its partner in `second`, one to one.

    Both are lists of loadings, a matrix per mode; `second` has at least as many components.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    similarity = np.prod([tucker_congruence(*pair) for pair in zip(first, second, strict=True)], 0)
    return linear_sum_assignment(np.abs(similarity), maximize=True)[1]


def aligned(reference: Sequence[ndarray], loadings: Sequence[ndarray]) -> list[ndarray]:
    """`loadings` in the component order of `reference`, and with its signs."""
    order = match_components(reference, loadings)
    pairs = zip(reference, (matrix[:, order] for matrix in loadings), strict=True)
    return [own * np.where(np.sum(model * own, axis=0) < 0, -1, 1) for model, own in pairs]


def paired_congruence(first: Sequence[ndarray], second: Sequence[ndarray]) -> ndarray:
    """Tucker congruence by mode and component, of loadings that are already aligned."""
    return np.array([np.diag(tucker_congruence(*pair)) for pair in zip(first, second, strict=True)])
