"""Two faulty batches of a styrene-butadiene reactor, found while they ran.

The simulated data are from Nomikos and MacGregor (1994), and are published with Kevin Dunn's
process-improve. Give them as a .npz file with the arrays `x` (batch x time x variable),
`variables`, `y` (end quality) and `y_names`:

    python examples/sbr.py sbr.npz
"""

import sys

import numpy as np
import pandas as pd
import xarray as xr

import trilinea

FAULTY = [34, 37]


def main(path):
    arrays = np.load(path)
    labels = {"batch": np.arange(1, len(arrays["x"]) + 1), "variable": arrays["variables"]}
    batches = xr.DataArray(arrays["x"], labels, ("batch", "time", "variable"))
    quality = pd.DataFrame(arrays["y"], labels["batch"], arrays["y_names"])
    monitor = trilinea.BatchMonitor(2).fit(batches.drop_sel(batch=FAULTY), quality)
    print("Error of the quality predicted at half time, over its spread:")
    print((monitor.prediction_error_.iloc[100] / quality.drop(FAULTY).std()).round(2).to_string())

    table = monitor.check(batches).query("alarm")[["alarm_by", "alarm_at", "severity"]]
    for number, row in table.iterrows():
        parts = monitor.contributions(batches.sel(batch=number))[row["alarm_by"].lower()]
        table.loc[number, "variable"] = parts.sum("time").idxmax().item()
    return table


if __name__ == "__main__":
    print(main(sys.argv[1]).to_string())
