"""Gaussian and tailing peaks, by weighted least squares."""

import numpy as np
from numpy import ndarray
from scipy.special import log_ndtr

PEAKS = ("gaussian", "tailing")
_STEP = 1e-6
# The centre is in units of the run's length, and so are the width and tail, as logarithms.
_LIMITS = np.array([[-1.0, -9.0, -9.0], [2.0, 1.0, 1.0]])
_DAMPINGS = np.array([1e-9, 1e-4, 1e-2, 0.1, 1.0, 10.0, 1e3])[:, None, None]


class Peak:
    """A peak that remembers its last fit. A tailing one is an exponentially modified Gaussian."""

    def __init__(self, kind: str, positions: ndarray) -> None:
        self.size = 2 + (kind == "tailing")
        self.positions = (positions - positions.min()) / (np.ptp(positions) or 1)
        self.parameters: ndarray | None = None

    def fit(self, target: ndarray, weights: ndarray) -> ndarray:
        """A peak that is no further from `target` than the last one, and usually the nearest."""
        if not (weights * target > 0).any():
            return np.zeros(len(target))
        steps = 1
        if self.parameters is None:
            heights = target * (weights > 0)
            width = np.log(np.mean(heights > heights.max() / 2) / 2.355)
            first = [self.positions[heights.argmax()], width, width - 1]
            self.parameters, steps = np.array(first[: self.size]), 8
        root = np.sqrt(weights / weights.max())
        for _ in range(steps):
            nearby = self.parameters + _STEP * np.eye(self.size + 1, self.size, -1)
            curves = self._scaled(nearby, target, root**2) * root
            slopes = (curves[1:] - curves[0]) / _STEP
            normal = slopes @ slopes.T
            damped = normal + _DAMPINGS * (np.trace(normal) + 1e-300) * np.eye(self.size)
            moves = np.linalg.solve(damped, slopes @ (root * target - curves[0]))
            trials = np.vstack([self.parameters, self.parameters + moves])
            trials = trials.clip(*_LIMITS[:, : self.size])
            curves = self._scaled(trials, target, root**2)
            best = ((curves - target) ** 2 @ weights).argmin()
            self.parameters = trials[best]
        if not curves[best].any():
            self.parameters = None
        return curves[best]

    def _scaled(self, parameters: ndarray, target: ndarray, weights: ndarray) -> ndarray:
        """A curve for each row of `parameters`, at its best height."""
        z = (self.positions - parameters[:, :1]) / np.exp(parameters[:, 1:2])
        if self.size == 2:
            logs = -(z**2) / 2
        else:
            ratio = np.exp(parameters[:, 1:2] - parameters[:, 2:])
            logs = log_ndtr(z - ratio) - ratio * z
        curves = np.exp(logs - logs.max(axis=1, keepdims=True))
        heights = curves @ (weights * target) / (curves**2 @ weights + 1e-30)
        return curves * np.maximum(heights, 0)[:, None]
