"""`read` against pandas.read_csv that is told the layout, and `load_study`."""

from functools import partial

import numpy as np
import pandas as pd
from harness import DATA, Row, ours, theirs

from trilinea import load_study, read

EXPORTS = ("Waterfall Plot Sample", "Waterfall Plot Blank", "Abs Spectra Graphs")


def read_with_pandas(path):
    if "Abs" in path.name:
        return pd.read_csv(path, sep="\t", index_col=0, skiprows=[1, 2])["Abs"]
    return pd.read_csv(path, sep="\t", index_col=0)


def measure():
    folder = DATA / "studies" / "columbia"
    files = sorted(path for export in EXPORTS for path in folder.glob(f"* - {export}.dat"))
    own = ours(lambda: list(map(read, files)), 7)
    other = theirs(lambda: list(map(read_with_pandas, files)), 7)
    for array, table in zip(own.result, other.result, strict=True):
        np.testing.assert_allclose(array, table.to_numpy()[..., ::-1])  # the files run downwards
    yield Row(f"`read`, {len(files)} Aqualog files", own, "pandas", other, "The same values")
    yield Row("`load_study` of them", ours(partial(load_study, folder)))
