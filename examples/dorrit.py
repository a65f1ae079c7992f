"""Four fluorophores in 27 raw EEMs, with scatter and saturated samples left in.

The data are from Baunsgaard (1999), Factors affecting 3-way modelling (PARAFAC) of fluorescence
landscapes, and are published by the chemometrics group of the University of Copenhagen. Give them
as a .npz file with the arrays that amino.py takes:

    python examples/dorrit.py dorrit_raw.npz
"""

import sys

import numpy as np
import pandas as pd

import trilinea
from trilinea.interpretation import calibrate


def main(path):
    arrays = np.load(path)
    raw = trilinea.exchange.open_study(path)
    # Below 230 nm there is mostly noise. The scatter widths come from the data.
    study = trilinea.correct(raw, excitation=(230, 315), emission=(250, 480))
    model = trilinea.Parafac(4, robust=True).fit(study)
    print("Set aside:", ", ".join(model.samples_.index[~model.fitted_]))

    # Every other sample is a standard, and the rest play the unknowns.
    is_standard = np.arange(len(model.samples_)) % 2 == 0
    unknown = ~is_standard & model.fitted_
    rows = {}
    for name, true in zip(arrays["y_names"].tolist(), arrays["y"].T, strict=True):
        line = calibrate(study, model, np.where(is_standard, true, np.nan))
        errors = (line.table["found"] - true)[unknown]
        rows[name] = {
            "component": line.component,
            "highest": true[model.fitted_].max(),
            "RMS error": np.sqrt(np.mean(errors**2)),
            "detection limit": line.detection_limit,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    print(main(sys.argv[1]).to_string(float_format="{:.3g}".format))
