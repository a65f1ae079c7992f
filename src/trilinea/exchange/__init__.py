"""Trilinea's own files, and those of other tools."""

from trilinea.exchange.cp_tuple import from_tensorly, to_tensorly
from trilinea.exchange.dreem_struct import write_dreem
from trilinea.exchange.eem_csv import write_eem_csv
from trilinea.exchange.imported import ImportedModel
from trilinea.exchange.netcdf import load, save
from trilinea.exchange.openfluor import read_openfluor, write_openfluor
from trilinea.exchange.opening import STUDY_SUFFIXES, open_model, open_study

__all__ = [
    "STUDY_SUFFIXES",
    "ImportedModel",
    "from_tensorly",
    "load",
    "open_model",
    "open_study",
    "read_openfluor",
    "save",
    "to_tensorly",
    "write_dreem",
    "write_eem_csv",
    "write_openfluor",
]
