"""Comparing models, searching a library, and sensor design."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Row, ours, theirs
from scipy import stats

import trilinea
from trilinea import sensors
from trilinea.comparison import search
from trilinea.exchange import ImportedModel, write_openfluor
from trilinea.simulate import simulate_sources
from trilinea.simulate.fluorophores import FLUOROPHORES, spectra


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


def measure():
    rng = np.random.default_rng(0)
    query, other = invented_model(rng), invented_model(rng)
    yield Row("`compare`, two models", ours(lambda: trilinea.compare(query, other).table))
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(1000):
            write_openfluor(invented_model(rng), Path(scratch, f"{number}.txt"))
        yield Row("Search 1,000 OpenFluor files", ours(partial(search, query, scratch), 1))

    for count in (76, 760):
        study = trilinea.correct(simulate_sources((count, 1, 1)).study.isel(sample=slice(count)))
        model = trilinea.Parafac(3, n_starts=2, n_jobs=1).fit(study)
        own = ours(partial(sensors.intensity_maps, study, model))
        loop = theirs(partial(maps_by_scipy, study["eem"].values, model.fmax_.values))
        yield Row(f"Intensity maps, {count} samples", own, "A loop of `linregress`", loop)
        design = ours(partial(sensors.design_sensor, study, model), 1)
        yield Row(f"Design a sensor, {count} samples", design)
    sensor = design.result.sensor
    readings = pd.DataFrame(rng.random((200_000, len(sensor.names))), columns=sensor.names)
    yield Row("Apply it to 200,000 readings", ours(partial(sensor.apply, readings)))
