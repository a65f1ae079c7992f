"""Multivariate curve resolution: data = concentrations @ spectra."""

from trilinea.mcr.ambiguity import Bands
from trilinea.mcr.estimator import MCR
from trilinea.mcr.evolving import Evolution, efa
from trilinea.mcr.mechanism import Mechanism
from trilinea.mcr.purity import Purity, simplisma
from trilinea.mcr.rank import ChemicalRank, chemical_rank

__all__ = [
    "MCR",
    "Bands",
    "ChemicalRank",
    "Evolution",
    "Mechanism",
    "Purity",
    "chemical_rank",
    "efa",
    "simplisma",
]
