"""What users wait for: start-up, compiling, sweeps and whole commands, on two threads."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from harness import DATA, ROOT, Row, Timing, array, command, process, theirs, yardstick

import trilinea


def quickest(run, *arguments):
    return min((run(*arguments) for _ in range(5)), key=lambda timing: timing.seconds)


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

    recipe, studies = ROOT / "examples" / "portsurvey.toml", DATA / "studies"
    runs = {
        "`trilinea run`, PortSurvey": ["run", recipe, "--data", studies / "portsurvey"],
        "`trilinea run`, Columbia, no recipe": ["run", studies / "columbia"],
        "`trilinea demo`": ["demo"],
        "`trilinea demo sources`": ["demo", "sources"],
        "`trilinea demo mcr`": ["demo", "mcr"],
    }
    standard = yardstick()
    for number, (task, arguments) in enumerate(runs.items()):
        with tempfile.TemporaryDirectory() as out:
            # The first has a target, and gets the median of three.
            timings = [
                command(*arguments, "--out", out, "--jobs", 2) for _ in range(1 if number else 3)
            ]
            timing = sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]
            verdict = json.loads(Path(out, "summary.json").read_text("utf-8"))["verdict"]
        quality = f"{verdict}; {timing.seconds / standard.seconds:.1f} yardsticks"
        yield Row(task, timing, quality=quality)
