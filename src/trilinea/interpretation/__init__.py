"""From components to chemistry: what they are, and how much of them there is."""

from trilinea.interpretation.components import describe_components, ratios, relative_abundance
from trilinea.interpretation.concentration import Calibration, calibrate, standard_addition

__all__ = [
    "Calibration",
    "calibrate",
    "describe_components",
    "ratios",
    "relative_abundance",
    "standard_addition",
]
