"""Leverage, residuals, and the limits beyond which a sample is flagged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy import special

from trilinea.solvers.algebra import blocks, khatri_rao

# The chance that a clean study has a sample flagged on either statistic, were both well behaved.
_FALSE_ALARM = 0.01
# However uniform the rest, a residual under twice the usual is not worth anyone's time.
_LEAST_EXCESS = 2.0
_MAD_TO_SD = 1.4826


def leverage(loadings: ndarray) -> ndarray:
    """The diagonal of M (M'M)^-1 M', uncentred: from 0 to 1, and summing to the rank.

    A row near 1 determines a component by itself.
    """
    return np.einsum("if,fi->i", loadings, np.linalg.pinv(loadings))


def sizes_and_residuals(array: ndarray, factors: Sequence[ndarray]) -> tuple[ndarray, ndarray]:
    """Each sample's root mean square, and that of its residual, over its observed cells."""
    spectra = khatri_rao(factors[1:]).T
    sums = np.zeros((3, len(array)))
    for block in blocks(array):
        rows = array[block].reshape(-1, spectra.shape[1])
        residual = factors[0][block] @ spectra
        residual -= rows
        observed = rows == rows
        if not observed.all():
            rows, residual = np.where(observed, rows, 0), np.where(observed, residual, 0)
        sums[:, block] = np.vecdot(rows, rows), np.vecdot(residual, residual), observed.sum(axis=1)
    sizes, residuals = np.sqrt(sums[:2] / np.maximum(sums[2], 1))
    return sizes, residuals


@dataclass(frozen=True)
class Limits:
    """Limits for a sample's residual and leverage, from the samples of a fit.

    The usual residual is hypot(noise, misfit x size): weak samples show the noise, and strong ones
    the model's imperfection. The limit is `excess` times that.
    """

    noise: float
    misfit: float
    excess: float
    leverage: float

    @classmethod
    def of(cls, sizes: ndarray, residuals: ndarray, rank: int) -> "Limits":
        """Estimate with medians, so that the outliers themselves do not widen the limits."""
        count = len(sizes)
        typical = float(np.median(sizes)) or 1.0
        residuals = np.maximum(residuals, 1e-6 * np.maximum(sizes, typical))  # exact data
        floors = typical * np.logspace(-2, 3, 21)
        logs = np.log(residuals / np.hypot(floors[:, None], sizes))
        centres = np.median(logs, axis=1)
        deviations = np.abs(logs - centres[:, None])
        best = np.argmin(np.minimum(deviations, 1).sum(axis=1))
        chance = 1 - _FALSE_ALARM / count
        spread = _MAD_TO_SD * np.median(deviations[best])
        excess = max(
            np.exp(min(spread * special.stdtrit(max(count - 1, 1), chance), 5)), _LEAST_EXCESS
        )
        # Leverage follows a beta law for normal scores; real ones have longer tails.
        high = special.betaincinv(rank / 2, (count - rank) / 2, chance) if count > rank + 1 else 1
        misfit = float(np.exp(centres[best]))
        return cls(misfit * floors[best], misfit, float(excess), float(max(high, 3 * rank / count)))

    def residual(self, sizes: ndarray) -> ndarray:
        """The limit for samples of these sizes."""
        return self.excess * np.hypot(self.noise, self.misfit * sizes)


def outlyingness(points: ndarray, directions: int = 1000) -> ndarray:
    """How far each row lies from the bulk, in the direction where it lies farthest.

    The Stahel-Donoho measure, on directions through pairs of points (Hubert et al. 2005).
    """
    first, second = np.random.default_rng(0).integers(len(points), size=(2, directions))
    projected = points @ np.vstack([points[first] - points[second], np.eye(points.shape[1])]).T
    deviations = np.abs(projected - np.median(projected, axis=0))
    spreads = np.median(deviations, axis=0)
    return np.max(deviations[:, spreads > 0] / spreads[spreads > 0], axis=1, initial=0)
