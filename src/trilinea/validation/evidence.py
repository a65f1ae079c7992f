"""What a model's spectra, scores and residuals say about its rank."""

import numpy as np
import pandas as pd

from trilinea.diagnostics.support import support
from trilinea.eem.spectra_checks import Check, check_component
from trilinea.models import Parafac
from trilinea.models.faults import proportional_pairs

# A loading is judged only where the gaps leave at least this share of the component in view.
_MIN_SUPPORT = 0.05


def is_eem_model(model: Parafac) -> bool:
    """Whether the model has emission and excitation spectra."""
    return {"emission", "excitation"} <= set(model.axes_)


def spectral_checks(model: Parafac) -> pd.DataFrame:
    """A row per component and check: its value, whether it failed, where, and in words.

    Empty for a model of anything but EEMs.
    """
    rows = []
    if is_eem_model(model):
        dims = list(model.loadings_)
        for index, name in enumerate(model.get_feature_names_out()):
            spectra = [factor[:, index] for factor in model.factors_[1:]]
            known = []
            for mode in map(dims.index, ("emission", "excitation")):
                axis, spectrum = model.axes_[dims[mode]].values, spectra[mode]
                seen = support(model.mask_, spectra, mode) >= _MIN_SUPPORT
                order = np.argsort(axis[seen])
                known += [axis[seen][order], spectrum[seen][order]]
            if min(map(len, known)) > 1:
                rows += [(name, *check) for check in check_component(*known)]
    table = pd.DataFrame(rows, columns=["component", "check", *Check._fields[1:]])
    return table.astype({"failed": bool})


def score_correlation(model: Parafac) -> pd.DataFrame:
    """Pearson's r between components, over the fitted samples as normalised.

    Near 1, two components hardly vary apart, and PARAFAC has little to tell them apart by.
    """
    scores = (model.factors_[0] / model.scales_[:, None])[model.fitted_]
    return pd.DataFrame(scores, columns=model.get_feature_names_out()).corr()


def is_unique(model: Parafac) -> bool:
    """Whether every component varies apart from every other."""
    return not len(proportional_pairs((model.factors_[0] / model.scales_[:, None])[model.fitted_]))
