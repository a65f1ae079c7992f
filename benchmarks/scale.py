"""A monitoring archive from raw files to its report, with every default.

    python benchmarks/scale.py 1000 10000

The larger one needs 5 GB of disk and some minutes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Row, command

from trilinea.simulate import simulate_study, write_aqualog
from trilinea.simulate.study import measure as record
from trilinea.solvers.algebra import reconstruct

EMISSION, EXCITATION = np.linspace(245, 617, 125), np.linspace(240, 600, 121)
BATCH = 120


def write_archive(folder, count):
    """Aqualog exports of five fluorophores, with a blank a day and one absorbance file lost."""
    truth = simulate_study(5, 4, emission=EMISSION, excitation=EXCITATION)
    rng = np.random.default_rng(1)
    names = np.array([f"intake-{number:05}" for number in range(count)])
    fmax = truth.fmax.values.mean(axis=0) * rng.lognormal(0, 0.4, (count, 5))
    fmax *= rng.lognormal(0, 0.4, (count, 1))
    for first in range(0, count, BATCH):
        part = fmax[first : first + BATCH]
        waters = reconstruct([part, truth.emission.values, truth.excitation.values])
        study, _ = record(waters, part.sum(axis=1), EMISSION, EXCITATION, 0.01, rng)
        write_aqualog(study.assign_coords(sample=names[first : first + BATCH]), folder)
    next(Path(folder).glob(f"{names[7]}*Abs*")).unlink()
    dates = pd.date_range("2015-01-01", periods=count, freq="6h")
    stations = rng.choice(["north", "south", "works"], count)
    table = pd.DataFrame({"sample": names, "station": stations, "date": dates})
    table.to_csv(Path(folder, "metadata.csv"), index=False)
    return fmax


def measure(counts=(300,)):
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            raw, out = Path(scratch, "raw"), Path(scratch, "out")
            truth = write_archive(raw, count)
            timing = command("run", raw, "--out", out)
            fmax = pd.read_csv(out / "fmax.csv", index_col=0).to_numpy()
            lowest = np.corrcoef(np.delete(truth, 7, 0).T, fmax.T)[:5, 5:].max(axis=1).min()
            cube = count * EMISSION.size * EXCITATION.size * 8 / 1e6
            quality = (
                f"{fmax.shape[1]} of 5 components, Fmax r {lowest:.3f}; memory "
                f"{timing.megabytes / cube:.1f} times the EEMs'; report "
                f"{(out / 'report.html').stat().st_size / 1e6:.1f} MB"
            )
        yield Row(f"`trilinea run`, {count:,} EEMs of 125 x 121", timing, quality=quality)


if __name__ == "__main__":
    for row in measure([int(count) for count in sys.argv[1:]] or (1000, 10_000)):
        print(row, flush=True)
