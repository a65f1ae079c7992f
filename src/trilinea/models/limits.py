"""Limits for new samples, from samples that a fit did not see."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trilinea import parallel
from trilinea.diagnostics.influence import Limits
from trilinea.models.fitting import engine_for
from trilinea.models.samples import Samples
from trilinea.models.scoring import Scorer

MIN_GROUPS = 5
_FOLDS = 10
# A residual hardly changes over the last digits of convergence.
_TOLERANCE = 1e-6


def held_out_statistics(model: Any, samples: Samples) -> pd.DataFrame | None:
    """Each fitted sample's statistics under a refit that saw none of its replicate group.

    Outliers are left out, so that they do not widen the limits. None if there are too few groups.
    """
    fitted = np.flatnonzero(model.fitted_)
    groups = pd.factorize(samples.replicates.groups[fitted])[0]
    if groups.max() + 1 < MIN_GROUPS:
        return None
    engine = engine_for(model, samples.labelled)
    engine = replace(engine, tol=max(engine.tol, _TOLERANCE))
    folds = groups % _FOLDS

    def without(fold: int) -> pd.DataFrame:
        seen, unseen = fitted[folds != fold], fitted[folds == fold]
        start = [model.factors_[0][seen] / samples.divisors[seen, None], *model.factors_[1:]]
        scores, *spectra = engine.fit(samples.only(seen).observations(), 1, 0, 1, start).factors
        scores = scores * (samples.divisors / samples.scales)[seen, None]
        scorer = Scorer.of(model, spectra, scores, samples.scales[seen].min())
        table = pd.DataFrame(scorer.measure(samples.labelled.values[unseen])[1], unseen)
        # Against all the samples of the fit, the same scores would have less leverage.
        return table.assign(leverage=table["leverage"] * len(seen) / len(fitted))

    threads = samples.threads(model.n_jobs, 1 - 1 / _FOLDS)
    table = pd.concat(parallel.each(without, np.unique(folds).tolist(), threads))
    table = table.dropna().sort_index()
    sizes, residuals = table["size"].to_numpy(), table["residual"].to_numpy()
    if len(table) < MIN_GROUPS:
        return None
    usual = residuals <= Limits.of(sizes, residuals, model.n_components).residual(sizes)
    usual &= ~model.samples_["flagged"].to_numpy()[table.index]
    return table[usual] if usual.sum() >= MIN_GROUPS else None
