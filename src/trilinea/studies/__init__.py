"""Pairing a folder's files into a study, and merging studies."""

from trilinea.studies.assemble import load_study
from trilinea.studies.exclusions import exclude_samples
from trilinea.studies.merge import merge_studies
from trilinea.studies.proposal import propose_table

__all__ = ["exclude_samples", "load_study", "merge_studies", "propose_table"]
