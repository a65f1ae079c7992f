"""Time comparing, searching and sensor design on small and large inputs.

Run: python benchmarks/comparison.py
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import trilinea
from trilinea import sensors
from trilinea.comparison import search
from trilinea.exchange import ImportedModel, write_openfluor
from trilinea.simulate import simulate_sources
from trilinea.simulate.fluorophores import FLUOROPHORES, spectra


def timed(task, function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    print(f"{task:<58}{time.perf_counter() - start:8.3f} s")
    return result


def invented_model(rng):
    em = np.arange(rng.integers(270, 310), rng.integers(550, 620), rng.choice([1, 2, 4]), float)
    ex = np.arange(rng.integers(230, 255), rng.integers(440, 500), rng.choice([2, 5]), float)
    chosen = [spectra(FLUOROPHORES[i], em, ex, rng) for i in rng.permutation(len(FLUOROPHORES))[:6]]
    factors = [np.empty((0, 6)), *map(np.column_stack, zip(*chosen, strict=True))]
    return ImportedModel.of_eems(factors, [[], em, ex], {})


def maps_by_scipy(eems, fmax):
    cells = eems.reshape(len(eems), -1)
    usable = cells[:, cells.std(axis=0) > 0]
    return [stats.linregress(cell, column) for column in fmax.T for cell in usable.T]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=1000, help="OpenFluor files to search")
    parser.add_argument("--samples", type=int, nargs="+", default=[76, 760, 3800])
    parser.add_argument("--readings", type=int, default=200_000, help="rows of sensor readings")
    options, rng = parser.parse_args(), np.random.default_rng(0)

    with tempfile.TemporaryDirectory() as scratch:
        folder, query = Path(scratch), invented_model(rng)
        trilinea.compare(query, query)  # imports
        timed("compare two models", lambda: trilinea.compare(query, invented_model(rng)).table)
        for number in range(options.files):
            write_openfluor(invented_model(rng), folder / f"{number}.txt")
        found = timed(f"search {options.files} files", search, query, folder)
        print(f"    {len(found.table)} matches")

        for count in options.samples:
            study = trilinea.correct(
                simulate_sources((count, 1, 1)).study.isel(sample=slice(count))
            )
            model = trilinea.Parafac(3, n_starts=2, n_jobs=1).fit(study)
            timed(f"maps, {count} samples", sensors.intensity_maps, study, model)
            if count == min(options.samples):
                timed(
                    "    by scipy.stats.linregress",
                    maps_by_scipy,
                    study["eem"].values,
                    model.fmax_.values,
                )
            design = timed(f"design, {count} samples", sensors.design_sensor, study, model)

        names = design.sensor.names
        readings = pd.DataFrame(rng.random((options.readings, len(names))), columns=names)
        readings.to_csv(folder / "readings.csv", float_format="%.5f")
        timed(f"apply to {len(readings)} readings in memory", design.sensor.apply, readings)
        timed("    from CSV", design.sensor.apply, folder / "readings.csv")


if __name__ == "__main__":
    main()
