"""Time `read` on the Columbia study against a loop of pandas.read_csv that is told the layout.

Run: python benchmarks/reading.py path/to/studies/columbia
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from trilinea.readers import read

EXPORTS = ("Waterfall Plot Sample", "Waterfall Plot Blank", "Abs Spectra Graphs")


def read_with_pandas(path):
    if "Abs" in path.name:
        return pd.read_csv(path, sep="\t", index_col=0, skiprows=[1, 2])["Abs"]
    return pd.read_csv(path, sep="\t", index_col=0)


def seconds(reader, files):
    start = time.perf_counter()
    for path in files:
        reader(path)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder of the Columbia study")
    parser.add_argument("--repeats", type=int, default=7, help="the best of these is reported")
    options = parser.parse_args()
    files = sorted(path for export in EXPORTS for path in options.folder.glob(f"* - {export}.dat"))
    if not files:
        parser.error(f"no Aqualog exports in {options.folder}")

    # The files run down in excitation, which is the last axis of an EEM and of a spectrum.
    for path in files:
        np.testing.assert_allclose(read(path), read_with_pandas(path).to_numpy()[..., ::-1])

    # Taking turns spreads any other load on the machine over both.
    rounds = [
        (seconds(read, files), seconds(read_with_pandas, files)) for _ in range(options.repeats)
    ]
    ours, theirs = np.min(rounds, axis=0)
    print(f"{len(files)} files, {sum(path.stat().st_size for path in files) / 1e6:.1f} MB")
    print(f"trilinea.read    {ours:.3f} s")
    print(f"pandas.read_csv  {theirs:.3f} s")
    print(f"ratio            {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
