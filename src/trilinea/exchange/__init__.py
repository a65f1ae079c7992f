"""Trilinea's own files, and those of other tools."""

from trilinea.exchange.imported import ImportedModel
from trilinea.exchange.netcdf import load, save
from trilinea.exchange.openfluor import read_openfluor, write_openfluor

__all__ = ["ImportedModel", "load", "read_openfluor", "save", "write_openfluor"]
