"""Three amino acids in five samples, and their concentrations.

The data are Claus Andersson's, from Bro (1997), Chemometrics and Intelligent Laboratory Systems 38,
149, and are published with the N-way toolbox. Give them as a .npz file with the arrays `x` (sample
x emission x excitation), `em`, `ex`, `y` (concentrations, a column per analyte) and `y_names`:

    python examples/amino.py amino.npz
"""

import sys

import numpy as np
import pandas as pd

import trilinea
from trilinea.interpretation import calibrate, describe_components


def main(path):
    arrays = np.load(path)
    study = trilinea.correct(trilinea.exchange.open_study(path))
    model = trilinea.Parafac(3).fit(study)
    print(describe_components(model)[["excitation", "emission"]])

    # The last sample, a mixture of all three, plays the unknown.
    rows = {}
    for name, true in zip(arrays["y_names"].tolist(), arrays["y"].T, strict=True):
        line = calibrate(study, model, [*true[:-1], np.nan])
        unknown = line.table.iloc[-1]
        rows[name] = {
            "component": line.component,
            "true": true[-1],
            **unknown[["found", "error"]],
            "detection limit": line.detection_limit,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    print(main(sys.argv[1]).to_string(float_format="{:.3g}".format))
