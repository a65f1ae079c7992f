"""Figures. Each function draws a result into `ax`, or into a new figure, and returns the axes.

Those with several panels take an array of axes, of the size that their docstring gives.
"""

from trilinea.plots.landscapes import contours, eem, sample_fit, spectrum
from trilinea.plots.loadings import rank_spectra, spectra, split_half
from trilinea.plots.ranks import residuals, sweep
from trilinea.plots.samples import calibration, fmax, influence, jackknife, leverage

__all__ = [
    "calibration",
    "contours",
    "eem",
    "fmax",
    "influence",
    "jackknife",
    "leverage",
    "rank_spectra",
    "residuals",
    "sample_fit",
    "spectra",
    "spectrum",
    "split_half",
    "sweep",
]
