"""PerkinElmer LS-45, LS-50 and LS-55: one ASCII .sp file for each scan, with unnamed fields."""

import re

from trilinea.readers.axes import Span
from trilinea.readers.block import Block
from trilinea.readers.cells import wavelength
from trilinea.readers.facts import NUMBER, Facts


def recognise(block: Block) -> Facts | None:
    text = block.header_text
    if not re.match(r"PE\s+(FL|UV)", text):
        return None
    facts = Facts("PerkinElmer", clips=True)
    # The model is followed by the wavelength that stayed fixed.
    if (fixed := re.search(r"^LS.*\n(.+)", text, re.MULTILINE)) and wavelength(fixed[1]) > 0:
        facts.keep("excitation", wavelength(fixed[1]))
    # After "#GR": the two units, two scale factors, first wavelength, step and number of points.
    if graph := re.search(rf"#GR\n.+\n(.+)\n.+\n.+\n{NUMBER}\n(-?){NUMBER}\n(\d+)\n", text):
        start, step = (float(graph[at].replace(",", ".")) for at in (2, 4))
        stop = start + (-step if graph[3] else step) * (int(graph[5]) - 1)
        facts.spans["wavelength"] = Span(start, stop, step)
        facts.quantity = "Abs" if graph[1] == "A" else graph[1]
    return facts
