"""Text formats that tag their header lines but do not name an instrument."""

import re

from trilinea.readers.block import Block
from trilinea.readers.facts import Facts, says, span_after


def recognise(block: Block) -> Facts | None:
    text = block.header_text
    if says(r"^XYZUNITS", text):
        return Facts("XYZ text", clips=True)
    if says(r"J&M ASCII", text):
        quantity = re.search(r"(?im)^YType\t(.+)", text)
        spans = span_after("FirstX", "LastX", text)
        return Facts("J&M ASCII", quantity=quantity[1] if quantity else "", spans=spans)
    return None
