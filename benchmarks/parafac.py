"""PARAFAC against TensorLy, through the Python API and the command line. Unix only.

    pip install ".[benchmark]" && python benchmarks/parafac.py [PART ...]

The parts are: starts, craft, others, runs. Every ratio comes from this one process, so run it on
an idle machine. Real data are read from TRILINEA_DATA.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import tensorly
from tensorly.decomposition import non_negative_parafac_hals, parafac
from threadpoolctl import threadpool_limits

import trilinea
from trilinea import Parafac
from trilinea.simulate import simulate_study

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("TRILINEA_DATA", ROOT.parent / "shared" / "data"))
SEEDS = range(3)


def timed(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def tensorly_starts(array, rank, fit=non_negative_parafac_hals, **options):
    """Mean seconds per start, and each start's SSE as a share of the sum of squares."""
    filled = np.nan_to_num(array)
    start = partial(fit, filled, rank, init="random", tol=1e-10, n_iter_max=3000, **options)
    with threadpool_limits(1):
        runs = [timed(partial(start, random_state=seed)) for seed in SEEDS]
    errors = [np.nansum((array - tensorly.cp_to_tensor(cp)) ** 2) for _, cp in runs]
    return np.mean([seconds for seconds, _ in runs]), np.array(errors) / np.sum(filled**2)


def our_starts(array, rank, n_starts, seeds, **options):
    """The same for whole calls of `Parafac.fit` on one thread, diagnostics included."""
    models = [Parafac(rank, n_starts=n_starts, n_jobs=1, random_state=s, **options) for s in seeds]
    Parafac(rank, n_starts=1, **options).fit(array)  # compiles, or loads the compiled code
    with threadpool_limits(1):
        # Our fits are so short that one hiccup of the machine would decide the ratio.
        seconds = [np.median([timed(partial(m.fit, array))[0] for _ in range(3)]) for m in models]
    errors = np.array([model.sse_ for model in models]) / np.nansum(array**2)
    return np.mean(seconds) / n_starts, errors


def show(name, measured, against=None):
    seconds, errors = measured
    ratio = f"{against / seconds:7.0f} x" if against else ""
    print(
        f"{name:52}{1000 * seconds:9.2f} ms {ratio:10} SSE best {errors.min():.8f}, mean"
        f" {errors.mean():.8f}"
    )
    return seconds


def starts(cubes, yardstick):
    print("\nPer start, one thread, rank 6, 206 x 73 x 42")
    for n_starts, seeds in [(1, range(20)), (40, SEEDS)]:
        full = show(
            f"n_starts={n_starts}, no gaps",
            our_starts(cubes["x_filled"], 6, n_starts, seeds),
            yardstick,
        )
        gaps = show(
            f"n_starts={n_starts}, 22 % missing",
            our_starts(cubes["x"], 6, n_starts, seeds),
            yardstick,
        )
        print(f"  missing cells cost {gaps / full:.2f} times as much")
    scattered = np.where(
        np.random.default_rng(0).random(cubes["x"].shape) < 0.2, np.nan, cubes["x_filled"]
    )
    show("n_starts=40, 20 % missing at random", our_starts(scattered, 6, 40, SEEDS), yardstick)


def craft(cubes, yardstick):
    print("\nConstraints, resampling and four ways")
    plain = show("non-negative, 22 % missing", our_starts(cubes["x"], 6, 40, SEEDS))
    for shape in ("unimodal", "smooth"):
        constraints = ["nonnegative", shape, "nonnegative"]
        seconds = show(
            f"{shape} emission", our_starts(cubes["x"], 6, 40, SEEDS, constraints=constraints)
        )
        print(f"  {seconds / plain:.1f} times the non-negative fit")
    model = Parafac(6, n_jobs=2).fit(cubes["x"])
    visits = np.char.add(cubes["site"], cubes["cruise"])
    seconds, _ = timed(lambda: trilinea.bootstrap(cubes["x"], model, 200, replicates=visits))
    print(f"200 bootstrap fits, two threads: {seconds:.2f} s, {seconds / yardstick:.2f} yardsticks")
    array = np.load(DATA / "arrays" / "kinetic4way.npz")["x"]
    theirs = tensorly_starts(array, 3, parafac, mask=np.isfinite(array) * 1.0)
    show("kinetic4way, rank 3, unconstrained: TensorLy", theirs)
    for n_starts in (1, 40):
        show(
            f"  n_starts={n_starts}",
            our_starts(array, 3, n_starts, SEEDS, constraints=None),
            theirs[0],
        )


def others(cubes, yardstick):
    print("\nOther data, per start of 40; TensorLy takes no gaps, so both get them as zeros")
    arrays = {
        name: (np.nan_to_num(np.load(DATA / "arrays" / f"{name}.npz")["x"]), rank)
        for name, rank in [("amino", 3), ("dorrit_raw", 4), ("sugar", 4)]
    }
    for sites in (12, 1000):
        truth = simulate_study(4, sites, replicates=1, seed=7)
        clean = np.einsum("if,jf,kf->ijk", truth.fmax, truth.emission, truth.excitation)
        arrays["simulated " + str(sites)] = (
            clean + np.random.default_rng(0).normal(0, 0.01, clean.shape),
            4,
        )
    for name, (array, rank) in arrays.items():
        theirs = tensorly_starts(array, rank)
        show(f"{name} {array.shape}, rank {rank}: TensorLy", theirs)
        show("  Trilinea", our_starts(array, rank, 40, SEEDS), theirs[0])


def command(*arguments, **environment):
    """Wall seconds and peak megabytes of one command."""
    start = time.perf_counter()
    # A fresh process in between keeps this one's memory out of the count.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True,"
        " stdout=subprocess.DEVNULL);print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = subprocess.check_output(
        [sys.executable, "-c", script, sys.executable, *map(str, arguments)],
        env=os.environ | environment,
    )
    return time.perf_counter() - start, int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def runs(cubes, yardstick):
    print("\nThe command line, two threads, with every default and the report")
    with tempfile.TemporaryDirectory() as scratch:
        cache = {"NUMBA_CACHE_DIR": f"{scratch}/cache"}
        fit = "import numpy, trilinea; trilinea.Parafac(2).fit(numpy.random.rand(20, 9, 8))"
        cold, warm = (command("-c", fit, **cache)[0] for _ in range(2))
        print(f"compiling, once: {cold - warm:.1f} s")
        for name, arguments in {
            "PortSurvey": [
                "run",
                ROOT / "examples" / "portsurvey.toml",
                "--data",
                DATA / "studies" / "portsurvey",
            ],
            "Columbia": ["run", DATA / "studies" / "columbia"],
            "demo": ["demo"],
        }.items():
            seconds, peak = command(
                "-m", "trilinea", *arguments, "--out", f"{scratch}/{name}", "--jobs", 2, **cache
            )
            print(f"{name:12}{seconds:6.1f} s, {seconds / yardstick:.1f} yardsticks, {peak:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (starts, craft, others, runs)}
    chosen = [parts[name] for name in sys.argv[1:] or parts]
    portsurvey = dict(np.load(DATA / "arrays" / "portsurvey.npz"))
    one_start = show("Yardstick: one TensorLy start", tensorly_starts(portsurvey["x_filled"], 6))
    for part in chosen:
        part(portsurvey, one_start)
