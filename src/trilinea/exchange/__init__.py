"""Trilinea's own files, and those of other tools."""

from trilinea.exchange.netcdf import load, save

__all__ = ["load", "save"]
