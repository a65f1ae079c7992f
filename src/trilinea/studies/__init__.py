"""Pairing a folder's files into a study."""

from trilinea.studies.assemble import load_study

__all__ = ["load_study"]
