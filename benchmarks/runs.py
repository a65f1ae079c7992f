"""What users wait for: start-up, compiling, sweeps and whole commands, on two threads."""

import json
import os
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from harness import DATA, ROOT, Row, Timing, array, command, process, theirs, yardstick

import trilinea


def quickest(run, *arguments):
    return min((run(*arguments) for _ in range(5)), key=lambda timing: timing.seconds)


def whole(task, *arguments):
    with tempfile.TemporaryDirectory() as out:
        timing = command(*arguments, "--out", out, "--jobs", 2)
        verdict = json.loads(Path(out, "summary.json").read_text("utf-8"))["verdict"]
    return Row(task, timing, quality=verdict)


def portsurvey():
    """The median of three rounds, each with a yardstick of its own, as the machine drifts."""
    arguments = ROOT / "examples" / "portsurvey.toml", "--data", DATA / "studies" / "portsurvey"
    rounds = []
    for _ in range(3):
        row = whole("`trilinea run`, PortSurvey", "run", *arguments)
        yardstick.cache_clear()
        rounds.append((row.ours.seconds / yardstick().seconds, row))
    (low, _), (middle, row), (high, _) = sorted(rounds, key=lambda pair: pair[0])
    return replace(row, quality=f"{row.quality}; {middle:.1f} yardsticks ({low:.1f} to {high:.1f})")


def measure():
    pandas = quickest(process, "-c", "import pandas")
    yield Row("`import trilinea`", quickest(process, "-c", "import trilinea"), "pandas", pandas)
    yield Row("`trilinea --help`", quickest(command, "--help"), "`import pandas`", pandas)
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        fit = "import numpy, trilinea; trilinea.Parafac(2).fit(numpy.random.rand(20, 9, 8))"
        cold, warm = (process("-c", fit).seconds for _ in range(2))
    yield Row("Compiling the PARAFAC engine, once", Timing(cold - warm))

    cubes = array("portsurvey")
    visits = np.char.add(cubes["site"], cubes["cruise"])
    model = trilinea.Parafac(6, n_jobs=2).fit(cubes["x"])
    sweep = partial(trilinea.sweep, cubes["x"], replicates=visits)
    # Taking turns spreads any drift in the machine's speed over both.
    rounds = [[theirs(partial(sweep, n_jobs=n), 1, 2) for n in (1, 2)] for _ in range(5)]
    one, two = sorted(rounds, key=lambda pair: pair[0].seconds / pair[1].seconds)[2]
    same = (
        "The same table"
        if np.allclose(one.result.table["sse"], two.result.table["sse"])
        else "They differ"
    )
    yield Row("PortSurvey, ranks 2 to 7 with split-half", two, "One thread", one, same)
    timing = theirs(lambda: trilinea.bootstrap(cubes["x"], model, 200, replicates=visits), 1, 2)
    yield Row("200 bootstrap fits", timing)

    yield portsurvey()
    yield whole("`trilinea run`, Columbia, no recipe", "run", DATA / "studies" / "columbia")
    for name in ("eem", "sources", "mcr"):
        yield whole(f"`trilinea demo {name}`", "demo", name)
