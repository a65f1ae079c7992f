"""Weigh the evidence for each rank."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from trilinea.settings import listing

# A component is needed if it lowers the error on held-out cells by this many per cent.
MIN_GAIN = 1.0
_LARGE_GAIN = 30.0
_FAIR = 0.85
_HIGH_CORE = 80.0
_HIGH_CORRELATION = 0.95
_STRUCTURED = 0.5
_OWN_COMPONENT = 0.9  # leverage


@dataclass(frozen=True)
class Recommendation:
    """A rank, whether split-half validates it, why it was chosen, and what speaks against it."""

    rank: int
    validated: bool
    reasons: list[str]
    doubts: list[str]


def recommend(
    table: pd.DataFrame, faults: Mapping[int, list[str]], untested: str | None
) -> Recommendation:
    """The most components that are all needed, reproducible and like fluorophores.

    A large gain on held-out cells excuses a fault in the spectra or, with a high core consistency,
    halves that agree only fairly. Core consistency never rules a rank out, as it under-counts in
    organic matter. `faults` are by rank, and `untested` says why there was no split-half analysis.
    """
    needed = ~(table["held_out_gain"] < MIN_GAIN)
    much_better = table["held_out_gain"] >= _LARGE_GAIN
    sound = (table["faults"] == 0) | much_better
    trilinear = table["core_consistency"] >= _HIGH_CORE
    nearly = much_better & trilinear & (table["split_half"] >= _FAIR)
    for acceptable in (
        (needed & sound & table["validated"]) | nearly,
        needed & table["validated"],
        needed & sound & trilinear,
        needed & sound,
    ):
        if acceptable.any():
            return assess(int(table.index[acceptable][-1]), table, faults, untested)
    return assess(int(table.index[0]), table, faults, untested)


def assess(
    rank: int, table: pd.DataFrame, faults: Mapping[int, list[str]], untested: str | None
) -> Recommendation:
    """What speaks for `rank` and against it, whoever chose it."""
    row = table.loc[[rank]].to_dict("records")[0]
    reasons: list[str] = []
    doubts = list(faults[rank])
    if untested:
        doubts.insert(0, f"The model is not validated: {untested}.")
    elif row["validated"]:
        reasons.append(
            "Independent halves of the samples give the same components (lowest congruence"
            f" {row['split_half']:.3f})."
        )
    else:
        others = table.index[table["validated"]]
        instead = (
            f"It passes at {listing(others)}."
            if len(others)
            else "No rank that was tried validates."
        )
        doubts.insert(0, f"Split-half fails (lowest congruence {row['split_half']:.3f}). {instead}")
    if row["held_out_gain"] >= MIN_GAIN:
        reasons.append(
            f"It predicts held-out cells {row['held_out_gain']:.0f} % better than fewer"
            " components do."
        )
    elif row["held_out_gain"] < MIN_GAIN:
        doubts.append("It predicts held-out cells no better than fewer components do.")
    if not faults[rank] and row["spectra_checked"]:
        reasons.append("Every component has the shape of a fluorophore.")
    if row["starts_at_best"] > 1:
        reasons.append(f"{row['starts_at_best']} of {row['starts']} starts found this solution.")
    elif row["starts"] > 1:
        doubts.append(
            f"Only one of {row['starts']} starts found this solution; a better one may exist."
        )
    if row["score_correlation"] > _HIGH_CORRELATION:
        doubts.append(
            f"Two components' scores correlate at {row['score_correlation']:.3f}, so they are hard"
            " to tell apart."
        )

    higher = table[table.index > rank]
    for more, other in zip(higher.index, higher.to_dict("records"), strict=True):
        gain = other["held_out_gain"]
        fault = f", but look wrong ({faults[more][0][:-1]})" if faults[more] else ""
        if other["validated"] and gain >= MIN_GAIN:
            doubts.append(
                f"{more} components also pass split-half, and predict {gain:.0f} % better{fault}."
            )
        elif more != higher.index[0]:
            continue
        elif gain < MIN_GAIN:
            reasons.append(f"{more} components predict held-out cells no better.")
        elif untested:
            doubts.append(f"{more} components predict {gain:.0f} % better{fault}.")
        elif other["highest_leverage"] > _OWN_COMPONENT > row["highest_leverage"]:
            reasons.append(
                f"{more} components fail split-half ({other['split_half']:.3f}): the extra one "
                "describes a single sample."
            )
        elif other["split_half"] >= _FAIR or (
            other["core_consistency"] >= _HIGH_CORE and other["residual_structure"] < _STRUCTURED
        ):
            doubts.append(
                f"{more} components predict {gain:.0f} % better, but fail split-half "
                f"({other['split_half']:.3f}). More samples, or less noise, may confirm them."
            )
        else:
            reasons.append(f"{more} components fail split-half ({other['split_half']:.3f}).")
    if higher.empty and len(table) > 1 and row["residual_structure"] > _STRUCTURED:
        doubts.append(
            "This is the highest rank tried, and the residuals still have structure; try more."
        )
    return Recommendation(rank, bool(row["validated"]), reasons, doubts)
