"""A run's results in words: the verdict, what needs attention, and a methods paragraph."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from trilinea import __version__
from trilinea.data.history import history, left_out, notes
from trilinea.diagnostics.congruence import EQUAL
from trilinea.settings import listing, recipe_line
from trilinea.workflows.analysis import Modelling, Results

_NEAR_BLANK = "it is nearly pure water, so it was scored after the fit"
_SET_ASIDE = "the robust fit set it aside, and scored it afterwards"
# An excitation whose residual is this many times the usual one is more noise than signal.
_NOISY_WAVELENGTH = 4.0


def count(number: int, noun: str) -> str:
    """ "1 sample", "2 samples"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def headline(results: Results) -> str:
    """The verdict in a few words."""
    if not results.modelling:
        return (
            f"{count(results.corrected.sizes['sample'], 'EEM')} corrected; no model was asked for"
        )
    choice = results.modelling.choice
    status = "validated by split-half analysis" if choice.validated else "not validated"
    return f"{count(choice.rank, 'component')}, {status}"


def overruled(modelling: Modelling) -> list[str]:
    """A sentence if the recipe chose another rank than the evidence favours."""
    advised = modelling.sweep.recommendation.rank
    same = advised == modelling.choice.rank
    return [] if same else [f"The recipe chose this rank; the evidence favours {advised}."]


def not_fitted(results: Results) -> list[dict[str, Any]]:
    """Every sample that no model saw, with its "reason" and whether the user "asked" for that."""
    records = left_out(results.corrected)
    if results.modelling:
        status = results.model.samples_["status"]
        for name, role in status[status != "fitted"].items():
            reason = _NEAR_BLANK if role == "near-blank" else _SET_ASIDE
            records.append({"sample": name, "reason": reason, "asked": False})
    return records


def flagged(results: Results) -> list[str]:
    """The outliers, the worst first."""
    if not results.modelling:
        return []
    table = results.model.samples_
    return table[table["flagged"]].sort_values("severity", ascending=False).index.tolist()


def attention(results: Results) -> list[str]:
    """What the user should look into, samples that were left out unasked first."""
    by_reason = defaultdict(list)
    for item in not_fitted(results):
        if not item["asked"]:
            # Five lost files are one matter, not five.
            lost = item["reason"].startswith("its EEM file")
            by_reason[
                "the log names an EEM file that is not in the folder" if lost else item["reason"]
            ].append(item["sample"])
    items = [
        f"Left out of the {'fit' if why in (_NEAR_BLANK, _SET_ASIDE) else 'study'}: {listing(names, 12)} ({'in each case, ' * (len(names) > 1)}{why})."
        for why, names in by_reason.items()
    ]
    if results.modelling:
        items += _model_warnings(results, results.modelling)
    items += [note["text"] for note in notes(results.corrected) if note["attention"]]
    flags = results.quality["flags"].str.split("; ").explode()
    for flag, names in flags[flags != ""].groupby(flags[flags != ""].to_numpy(), sort=False):
        items.append(f"Quality, {flag}: {listing(names.index)}.")
    return items


def _model_warnings(results: Results, modelling: Modelling) -> Iterator[str]:
    model, samples = modelling.model, modelling.samples
    status = model.samples_["status"]
    if outliers := [name for name in flagged(results) if status[name] == "fitted"]:
        line = recipe_line("data", "exclude", outliers[:20])
        yield (
            f"Flagged as outliers, and still in the model: {listing(outliers)}. Look at their residuals. "
            f"To leave them out, add\n{line}"
        )
    copies = np.flatnonzero(samples.copy_of != np.arange(len(samples.copy_of)))
    if copies.size:
        pairs = (f"{samples.names[i]} = {samples.names[samples.copy_of[i]]}" for i in copies)
        yield f"These samples hold the same data, and count as one: {listing(pairs)}."
    if modelling.sensitivity is not None and len(modelling.sensitivity):
        lowest = modelling.sensitivity[["emission", "excitation"]].min(axis=1)
        for variant, moved in lowest[lowest < EQUAL].groupby("variant", sort=False):
            names = listing(moved.index.get_level_values("component"))
            yield f"Sensitive to the settings ({variant}): {names} changed shape, to a congruence of {moved.min():.2f}."

    squares = np.ma.masked_invalid(modelling.sweep.residuals[modelling.choice.rank].rms ** 2)
    rms, excitation = np.sqrt(squares.mean(axis=0).filled(0)), model.axes_["excitation"].values
    first_quiet = int(np.argmax(rms <= _NOISY_WAVELENGTH * np.median(rms[: max(len(rms) // 2, 1)])))
    if first_quiet:
        line = recipe_line("correct", "excitation", excitation[[first_quiet, -1]].tolist())
        yield (
            f"Excitation below {excitation[first_quiet]:g} nm is far noisier than the rest, which can hide "
            f"weak components. To cut it off, add\n{line}"
        )


def methods(results: Results) -> str:
    """A paragraph for a paper, from what this run really did."""
    steps = [step["summary"] for step in history(results.corrected)[1:] if step["summary"]]
    sentences = [f"EEMs were processed with Trilinea {__version__}.", *map(_first_person, steps)]
    by_reason = defaultdict(list)
    for item in left_out(results.corrected):
        by_reason[item["reason"] if item["asked"] else "incomplete files"].append(item["sample"])
    if by_reason:
        parts = (f"{count(len(names), 'sample')} ({why})" for why, names in by_reason.items())
        sentences.append(f"We left out {' and '.join(parts)}.")
    if results.modelling:
        sentences += _model_methods(results, results.modelling)
    return " ".join(sentences)


def _first_person(summary: str) -> str:
    """ "Subtracted the blank." becomes "We subtracted the blank."."""
    verb = summary.split()[0]
    return (
        f"We {summary[0].lower()}{summary[1:]}"
        if verb.endswith("ed") or verb in ("Cut", "Kept", "Set", "Took", "Put")
        else summary
    )


def _model_methods(results: Results, modelling: Modelling) -> Iterator[str]:
    model, asked, ranks = modelling.model, results.recipe.model, list(modelling.sweep.models)
    roles = model.samples_["status"].value_counts()
    if model.normalization_:
        scale = {
            "rms": "root mean square",
            "std": "standard deviation",
            "sqrt_std": "standard deviation's square root",
        }
        yield f"Each EEM was divided by its {scale[model.normalization_]} for fitting, and this was reversed in the scores."
    for role, kind in [("near-blank", "near-blank"), ("set aside", "outlying")]:
        if role in roles:
            yield f"We scored {count(roles[role], f'{kind} sample')} after the fit."
    words = [
        {"nonnegative": "non-negative", "none": "unconstrained"}.get(c, c)
        for c in asked.constraints
    ]
    constraints = (
        words[0] if len(set(words)) == 1 else "{} scores, {} emission, {} excitation".format(*words)
    )
    tried = (
        f"{ranks[0]} to {ranks[-1]}"
        if len(ranks) == ranks[-1] - ranks[0] + 1 > 1
        else listing(ranks)
    )
    yield (
        f"PARAFAC models ({constraints}) with {tried} components were fitted to the observed cells of "
        f"{count(roles['fitted'], 'sample')} by alternating least squares, from {count(asked.n_starts, 'random start')} "
        f"each, to a relative change in the sum of squared errors of {asked.tol:g}."
    )
    yield (
        f"The {model.n_components}-component model explained {model.explained_:.2f} % of the sum of squares, "
        f"with a core consistency of {model.core_consistency_:z.0f} %."
    )
    if halves := modelling.split_half:
        together = ", replicates kept together" * (
            len(set(modelling.samples.replicates.groups)) < len(model.samples_)
        )
        yield (
            f"It {'passed' if halves.passed else 'failed'} split-half analysis ({halves.design}{together}; Murphy "
            f"et al. 2013), with a lowest Tucker congruence of {halves.weakest.min():.3f} against a threshold of {halves.threshold:g}."
        )
    else:
        yield "It was not validated by split-half analysis."
    yield f"Intensities are reported as Fmax, in {model.fmax_.attrs['units'].rstrip('.')}."
    if errors := modelling.bootstrap:
        yield (
            f"Their {100 * errors.level:g} % intervals combine {errors.n_resamples} bootstrap resamples of "
            "the independent samples with each sample's own noise."
        )
