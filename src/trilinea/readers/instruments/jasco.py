"""JASCO fluorometers and spectrophotometers: Spectra Manager's JCAMP-like text export."""

import re

from trilinea.readers.block import Block
from trilinea.readers.facts import Facts, number_after, says, span_after
from trilinea.readers.refusal import Refusal


def recognise(block: Block) -> Facts | None:
    text = block.header_text
    if not says(r"^XYDATA|^ORIGIN\tJASCO", text):
        return None
    units = {axis.upper(): unit for axis, unit in re.findall(r"(?im)^([XY])UNITS\t(.+)", text)}
    if not says("nano|nm", units.get("X", "nm")):
        raise Refusal(f"Its axis is in {units['X']}, not nm. Export it against wavelength.")
    facts = Facts("JASCO", quantity=units.get("Y", ""), clips=True)
    facts.spans = span_after("FIRSTX", "LASTX", text)
    # The settings follow the numbers, where the export includes them.
    facts.keep("excitation", number_after("Ex wavelength", "\n".join(block.footer)))
    return facts
