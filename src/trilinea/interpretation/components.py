"""Each component's peaks, its likely identity, and its share of the fluorescence."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from numpy import ndarray

from trilinea.eem.spectra_checks import peaks
from trilinea.errors import TrilineaError
from trilinea.interpretation.published import ASSIGNMENTS, CLASSIC_PEAKS, Position, Span
from trilinea.models import Parafac
from trilinea.validation.evidence import is_eem_model

_MIN_PROMINENCE = 0.03
_MIN_HEIGHT = 0.2
_MAX_DISTANCE = 30.0  # nm
# A classic peak may lie on a mere shoulder of the excitation, so emission counts for more.
_LOOSE = 0.3


def describe_components(model: Parafac) -> pd.DataFrame:
    """A row per component: its peaks in nm, the nearest classic peak, and a likely assignment.

    Secondary peaks are in brackets, and "≤" or "≥" marks a maximum at the end of the range.
    An assignment is the nearest of a few published positions for natural waters, if one is within
    30 nm. It is a hint for reading, and no identification.
    """
    if not is_eem_model(model):
        raise TrilineaError(
            "describing components needs a model with emission and excitation modes"
        )
    rows = []
    shares = relative_abundance(model)[model.fitted_].mean()
    emission, excitation = (model.loadings_[dim].sortby(dim) for dim in ("emission", "excitation"))
    em, ex = emission["emission"].values, excitation["excitation"].values
    for index, share in enumerate(shares):
        emitted, absorbed = (
            maxima_of(em, emission.values[:, index]),
            maxima_of(ex, excitation.values[:, index]),
        )
        # The band nearest the emission is the telling one, as nearly everything absorbs in the UVC.
        telling = max(absorbed[absorbed < emitted[0]], default=absorbed[0])
        classic = min(
            CLASSIC_PEAKS, key=lambda peak: _distance(peak, [telling], emitted[0], ex[0], _LOOSE)
        )
        likely = min(ASSIGNMENTS, key=lambda known: _distance(known, absorbed, emitted[0], ex[0]))
        near = _distance(likely, absorbed, emitted[0], ex[0]) <= _MAX_DISTANCE
        rows.append(
            {
                "excitation": peak_label(absorbed, ex),
                "emission": peak_label(emitted, em),
                "excitation_peak": absorbed[0],
                "emission_peak": emitted[0],
                "share": share,
                "classic_peak": classic.name if near else "",
                "assignment": likely.name if near else "",
                "source": likely.source if near else "",
            }
        )
    return pd.DataFrame(rows, shares.index)


def maxima_of(axis: ndarray, spectrum: ndarray) -> ndarray:
    """The highest peak, then up to two more."""
    tops, prominences = peaks(spectrum)
    notable = (prominences >= _MIN_PROMINENCE) & (spectrum[tops] >= _MIN_HEIGHT * spectrum.max())
    # Noise on a peak's own flank is no second peak.
    notable &= np.abs(axis[tops] - axis[spectrum.argmax()]) > 20
    return axis[[spectrum.argmax(), *tops[notable][:2]]]


def peak_label(maxima: ndarray, axis: ndarray) -> str:
    main, *others = (
        "≤" * bool(m == axis[0]) + "≥" * bool(m == axis[-1]) + f"{m:.0f}" for m in maxima
    )
    return f"{main} ({', '.join(others)})" if others else main


def _distance(
    known: Position,
    excitation: Sequence[float] | ndarray,
    emission: float,
    shortest: float,
    weight: float = 1.0,
) -> float:
    """How many nm separate a component from a published position."""

    def outside(value: float, span: Span) -> float:
        return max(span[0] - value, value - span[1], 0)

    # A maximum at the edge may lie anywhere below it; a second band may be only a shoulder.
    bands = [(low, max(high, shortest)) for low, high in known.excitation]
    # A lesser rise towards the edge is no evidence against a position, as nearly all have one.
    telling = [excitation[0], *(value for value in excitation[1:] if value > shortest)]
    found = max(min(outside(value, band) for band in bands) for value in telling)
    absent = sum(
        min(outside(value, band) for value in excitation) > _MAX_DISTANCE for band in bands
    )
    return float(np.hypot(weight * found, outside(emission, known.emission)) + 5 * absent)


def relative_abundance(model: Parafac) -> pd.DataFrame:
    """Each component's Fmax as a per cent of the sample's total. One rises when another falls."""
    fmax = model.fmax_.to_pandas()
    assert isinstance(fmax, pd.DataFrame)
    total = fmax.sum(axis=1)
    return 100 * fmax.div(total.where(total > 0), axis=0)


def ratios(model: Parafac) -> pd.DataFrame:
    """The ratio of Fmax for each pair of components; NaN where the second is absent."""
    fmax = model.fmax_.to_pandas()
    pairs = combinations(model.get_feature_names_out(), 2)
    return pd.DataFrame(
        {f"{a}/{b}": fmax[a] / fmax[b].where(fmax[b] > 0) for a, b in pairs}, fmax.index
    )
