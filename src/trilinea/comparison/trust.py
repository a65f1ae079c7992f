"""Whether a global model's components can be trusted for one source."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trilinea.comparison.matching import Link
from trilinea.comparison.models import Comparison
from trilinea.comparison.regression import lines
from trilinea.models import Parafac

# Fmax of the two models is on one scale while their slope is within this factor of 1.
_SAME_SCALE = 1.25
# A component with less than this per cent of a source's Fmax is not there.
_ABSENT = 5.0
VERDICTS = {
    "trusted": "the spectra are equal, and the two Fmax agree in trend and scale",
    "trends only": "Fmax follows the local one, but the spectra or the scale differ, so do not"
    " compare it between sources",
    "sum only": "one model has two components where the other has one, and only their sum agrees",
    "not trusted": "Fmax does not follow the local one",
    "absent": f"the source lacks it, and the global model gives it under {_ABSENT:g} % there",
    "unconfirmed": "the global model finds it in this source, but the local model does not",
    "missed": "the local model has it, and the global model does not",
}
SAFE = ("trusted", "absent")


def global_names(count: int) -> list[str]:
    """G1 is C1 of the global model, and so on."""
    return [f"G{number + 1}" for number in range(count)]


def paired_fmax(whole: Parafac, local: Parafac) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both models' Fmax, for the samples that both fits saw."""
    one, other = (pd.DataFrame(m.fmax_.to_pandas())[m.fitted_] for m in (whole, local))
    return one.set_axis(global_names(whole.n_components), axis=1).align(other, "inner", axis=0)


def judge(
    comparison: Comparison, whole: Parafac, local: Parafac, min_r_squared: float
) -> Iterator[dict[str, Any]]:
    """A row for each pair or lone component of a comparison of `whole` with `local`."""
    one, other = (side.to_numpy() for side in paired_fmax(whole, local))
    shares = 100 * one.sum(axis=0) / one.sum()
    for found in comparison.links:
        r_squared = slope = np.nan
        if found.first and found.second:
            line = lines(one[:, found.first].sum(axis=1), other[:, found.second].sum(axis=1))
            r_squared, slope = line.r_squared.item(), line.slope.item()
        for row in comparison.rows(found):
            name = row["first"].replace("C", "G")
            share = shares[global_names(len(shares)).index(name)] if name else np.nan
            follows = r_squared >= min_r_squared and slope > 0
            yield row | {
                "global": name,
                "local": row["second"],
                "global_peaks": row["first_peaks"],
                "local_peaks": row["second_peaks"],
                "r_squared": r_squared,
                "slope": slope,
                "share": share,
                "verdict": _verdict(found, follows, slope, share),
            }


def _verdict(found: Link, follows: bool, slope: float, share: float) -> str:
    if not found.first:
        return "missed"
    if not found.second:
        return "absent" if share < _ABSENT else "unconfirmed"
    if not follows:
        return "not trusted"
    if found.match in ("merged", "split"):
        return "sum only"
    same_scale = 1 / _SAME_SCALE <= slope <= _SAME_SCALE
    return "trusted" if found.match == "equal" and same_scale else "trends only"
