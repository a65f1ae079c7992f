"""Fluorescence: corrections, scatter and normalisation. Each step returns a new dataset."""

from trilinea.eem.calibration import raman_area, to_raman_units
from trilinea.eem.normalization import denormalize, normalize
from trilinea.eem.optics import correct_inner_filter, correct_spectral
from trilinea.eem.pipeline import correct
from trilinea.eem.scatter import remove_scatter
from trilinea.eem.steps import correct_dilution, crop, subtract_blank

__all__ = [
    "correct",
    "correct_dilution",
    "correct_inner_filter",
    "correct_spectral",
    "crop",
    "denormalize",
    "normalize",
    "raman_area",
    "remove_scatter",
    "subtract_blank",
    "to_raman_units",
]
