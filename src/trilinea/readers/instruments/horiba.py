"""Horiba Aqualog and FluoroMax: Origin worksheets exported as ASCII.

The files do not name their instrument. Their column titles, their names and the uneven
wavelengths of the Aqualog's CCD give it away.
"""

import re

import numpy as np

from trilinea.readers.block import Block
from trilinea.readers.cells import wavelength
from trilinea.readers.facts import Facts, number_after, says
from trilinea.readers.refusal import Refusal

AQUALOG = "Horiba Aqualog"
_EEM_NAME = re.compile(r"(?i:waterfall plot|contour plot|processed (graph|contour))|[SBP]EM\.dat$")


def recognise(block: Block) -> Facts | None:
    if not block.header:
        is_absorbance = block.name.endswith("ABS.dat") and block.values.shape[1] == 2
        return Facts(AQUALOG, quantity="Abs") if is_absorbance else _fluoromax(block)
    for at in range(len(block.header))[-3:]:
        titles = [title.lower() for title in block.titles(at)]
        if "i1c" in titles or "xcorrect" in titles or {"abs", "percent t"} <= set(titles):
            return _absorbance(titles)
        if titles[1:2] == ["sc/rc"]:
            units = block.titles(at + 1)[1] if at + 1 < len(block.header) else ""
            facts = Facts(AQUALOG, value_column=1, applied=["spectral"])
            facts.keep("units", units)
            return facts
    return _eem(block) or _fluoromax(block)


def _absorbance(titles: list[str]) -> Facts:
    for title in ("abs", "percent t"):
        if title in titles:
            return Facts(AQUALOG, quantity=title, value_column=titles.index(title))
    raise Refusal(
        "It holds the Aqualog's detector signals, but no column `Abs`. Export the sample's "
        "absorbance graph, not the blank's."
    )


def _eem(block: Block) -> Facts | None:
    text = block.header_text.lower()
    is_long = block.values.shape[1] == 3 and "z of " in text
    from_ccd = _is_ccd_axis(block.values[:, 0])
    titled = any(
        row[0].lower() == "wavelength" and wavelength(row[1]) > wavelength(row[2])
        for row in block.header[-3:]
        if len(row) > 2
    )
    subtracted = "sample - blank" in text
    if not (subtracted or is_long or (titled and from_ccd) or _EEM_NAME.search(block.name)):
        return None
    facts = Facts(AQUALOG, rows="excitation" if is_long else "emission" if from_ccd else "")
    facts.applied = ["spectral"]
    # Processing starts from the blank-subtracted EEM, and its steps are named like "IFE_RM".
    steps = re.search(
        r"processed (?:data|graph|contour)[:_] ?(\w*)", f"{text}\n{block.name.lower()}"
    )
    if steps and "ife" in steps[1].split("_"):
        facts.applied.append("inner_filter")
    if subtracted or steps:
        facts.applied.append("blank")
    factor = number_after("normali[sz]ed by", text) if "normali" in text else None
    facts.keep("normalized_by", factor)
    if factor not in (None, 1):
        block.notes.append(
            f"The instrument normalised it by {factor:g}. The file does not say whether that is "
            "a Raman area or a quinine sulfate unit."
        )
    if block.name.endswith("PEM.dat"):
        block.notes.append(
            "It is a processed export, which does not say whether the instrument has corrected "
            "it for the inner-filter effect."
        )
    return facts


def _is_ccd_axis(axis: np.ndarray) -> bool:
    """Pixels fall on fractional wavelengths, in steps that drift slowly along the chip."""
    steps = np.diff(axis)
    return bool(
        np.mean(np.abs(axis * 10 - np.round(axis * 10)) > 0.01) > 0.5
        and np.ptp(steps) < 0.2 * steps.min()
    )


def _fluoromax(block: Block) -> Facts | None:
    """FluorEssence names its signals: S1 is the sample's, R1 the lamp's, c means corrected."""
    text = f"{block.name}\n{block.header_text[:2000]}"
    if not says(r"S1c?\W{0,3}R1c?|fluoromax|fluorolog", text):
        return None
    corrected = says(r"S1c\W{0,3}R1c", text)
    return Facts("Horiba FluoroMax", applied=["spectral"] if corrected else [])
