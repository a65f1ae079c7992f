"""Pairing a folder's files into a study."""

from trilinea.studies.assemble import load_study
from trilinea.studies.proposal import propose_table

__all__ = ["load_study", "propose_table"]
