"""Published positions of fluorescence in natural waters, in nm."""

from typing import NamedTuple

Span = tuple[float, float]


class Position(NamedTuple):
    """A range of excitation for each band, and one of emission."""

    name: str
    excitation: tuple[Span, ...]
    emission: Span
    source: str


_COBLE = "Coble 1996, Marine Chemistry 51, 325"
_COBLE_1998 = "Coble, Del Castillo and Avril 1998, Deep-Sea Research II 45, 2195"
_STEDMON = "Stedmon, Markager and Bro 2003, Marine Chemistry 82, 239"
_KOWALCZUK = "Kowalczuk et al. 2009, Marine Chemistry 113, 182"
_LAKOWICZ = "Lakowicz 2006, Principles of Fluorescence Spectroscopy"
_SHORT = (220, 260)

CLASSIC_PEAKS = (
    Position("B", ((275, 275),), (305, 310), _COBLE),
    Position("T", ((275, 275),), (340, 350), _COBLE),
    Position("A", (_SHORT,), (400, 460), _COBLE),
    Position("M", ((290, 312),), (370, 410), _COBLE),
    Position("C", ((320, 360),), (420, 460), _COBLE),
    Position("D", ((390, 390),), (509, 509), _STEDMON),
    Position("N", ((280, 280),), (370, 370), _COBLE_1998),
)
ASSIGNMENTS = (
    Position("phenylalanine-like", ((255, 260),), (280, 290), _LAKOWICZ),
    Position("tyrosine-like", ((270, 275),), (300, 310), _COBLE),
    Position("tryptophan-like", ((275, 280),), (335, 355), _COBLE),
    Position("from recent biological production", ((280, 280),), (370, 370), _COBLE_1998),
    Position("marine or microbial humic-like", (_SHORT, (290, 315)), (380, 420), _COBLE),
    Position("terrestrial humic-like", (_SHORT, (320, 360)), (420, 480), _COBLE),
    Position("terrestrial humic-like, excited in the UVC", (_SHORT,), (420, 460), _KOWALCZUK),
    Position("soil fulvic-like", (_SHORT, (390, 390)), (509, 509), _STEDMON),
)
