"""Shimadzu LabSolutions RF and UVProbe: quoted settings, then a table that runs either way."""

from trilinea.readers.block import Block
from trilinea.readers.cells import axes_named
from trilinea.readers.facts import Facts, says, settings_in_nm


def recognise(block: Block) -> Facts | None:
    text = block.header_text
    if not says(r"LabSolutions RF|\tRF-?[56]\d{3}", text):
        return (
            Facts("Shimadzu UV-Vis")
            if says(r" - RawData\nWavelength nm\.\t(Abs|T%)", text)
            else None
        )
    facts = Facts("Shimadzu RF", clips=True)
    settings_in_nm(facts, text)
    # The corner cell names the rows first: "EM Wavelength/EX Wavelength".
    if len(corner := axes_named(block.header[-1][0])) == 2:
        facts.rows = corner[0]
    return facts
