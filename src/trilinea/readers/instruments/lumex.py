"""Lumex Fluorat Panorama: a labelled matrix (.txt), or bare values below two ranges (.dat)."""

import re

from trilinea.readers.axes import evenly_spaced
from trilinea.readers.block import Block
from trilinea.readers.cells import axes_named
from trilinea.readers.facts import NUMBER, Facts

FORMAT = "Lumex Panorama"
_RANGE = re.compile(rf"^{NUMBER}\s+{NUMBER}\s+{NUMBER}\s+;(.*)", re.MULTILINE)


def recognise(block: Block) -> Facts | None:
    ranges = {
        axis: evenly_spaced(*(float(number.replace(",", ".")) for number in numbers))
        for *numbers, comment in _RANGE.findall(block.header_text)
        for axis in axes_named(comment)
    }
    if len(ranges) == 2:
        # Each line is an emission wavelength, though the comments say the opposite.
        return Facts(
            FORMAT, rows="emission", row_axis=ranges["emission"], column_axis=ranges["excitation"]
        )
    if len(block.header) < 2 or any(block.header[-1][1:]):
        return None
    # The corner cell names the wavelengths beside it, and the line below names the rows.
    across, down = (axes_named(row[0]) for row in block.header[-2:])
    if len(across) == len(down) == 1 and across != down and any(block.header[-2][1:]):
        return Facts(FORMAT, rows=down[0])
    return None
