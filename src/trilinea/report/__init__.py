"""A report is a list of sections, each a list of blocks, rendered as one offline page."""

from trilinea.report.blocks import Bullets, Fold, Picture, Section, Table, Text, Verdict, draw
from trilinea.report.page import write_report

__all__ = [
    "Bullets",
    "Fold",
    "Picture",
    "Section",
    "Table",
    "Text",
    "Verdict",
    "draw",
    "write_report",
]
