"""COW against plain NumPy, DTW against dtaidistance, and reading and aligning batches."""

import runpy
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from dtaidistance import dtw as dtw_1d
from dtaidistance import dtw_ndim
from harness import DATA, ROOT, Row, array, ours, theirs

from trilinea import cow, dtw
from trilinea.alignment import Aligner
from trilinea.batch.reading import read_batches

plain_cow = runpy.run_path(str(ROOT / "tests" / "alignment" / "plain_cow.py"))["plain_cow"]


def cow_row(name, signals, reference, segment, slack):
    mine = ours(lambda: cow(signals, reference, segment, slack, n_jobs=1), repeats=5)
    plain = theirs(lambda: [plain_cow(signal, reference, segment, slack)[0] for signal in signals])
    pairs = zip(mine.result.path, plain.result, strict=True)
    same = np.mean([path[:, 0] == borders for path, borders in pairs])
    before, after = mine.result.correlation_before.mean(), mine.result.correlation.mean()
    quality = f"correlation {before:.3f} to {after:.3f}; {same:.0%} of the borders the same"
    return Row(f"COW, {name}, segment {segment}, slack {slack}", mine, "NumPy", plain, quality)


def dtw_row(name, signals, reference):
    path = (dtw_ndim if reference.ndim == 2 else dtw_1d).warping_path
    mine = ours(lambda: dtw(signals, reference, n_jobs=1), repeats=5)
    peer = theirs(lambda: [path(s, reference, use_c=True) for s in signals], 3)
    paths = map(np.transpose, peer.result)
    costs = [np.linalg.norm(s[i] - reference[j]) for s, (i, j) in zip(signals, paths, strict=True)]
    quality = f"mean distance {mine.result.distance.mean():.5g}, {np.mean(costs):.5g}"
    return Row(f"DTW paths, {name}", mine, "dtaidistance", peer, quality)


def reading_rows(folder):
    rng, rows = np.random.default_rng(0), 1_000_000
    export = pd.DataFrame(rng.normal(100, 20, (rows, 4)).round(2), columns=list("ABCD"))
    export.insert(0, "time", pd.date_range("2027-01-01", periods=rows, freq="10s"))
    export.insert(0, "batch", np.arange(rows) // 2000)
    export.to_csv(folder / "export.csv", index=False)
    (folder / "spectra").mkdir()
    for number in range(38):
        spectra = pd.DataFrame(rng.random((271, 201)).round(5), columns=range(300, 501))
        spectra.to_csv(folder / "spectra" / f"{number}.csv", index_label="time")
    for task, name in ("a million rows", "export.csv"), ("38 files of 271 x 201", "spectra"):
        mine = theirs(partial(read_batches, folder / name), 3)
        yield Row(f"Read batches, {task}", mine, quality=f"shape {mine.result.shape}")


def measure():
    demo, gas, lcms = array("cow_demo")["x"], array("gaschrom")["x"], array("lcms")["x"]
    yield cow_row("1,275 points", demo[1:], demo[0], 50, 10)
    yield cow_row("15 gas chromatograms of 5,000 points", gas[1:], gas[0], 100, 5)
    yield cow_row("LC-MS, 2,000 points x 100 channels", lcms[1:2], lcms[0], 100, 5)
    search = ours(lambda: cow(gas, 0, n_jobs=1), repeats=1)
    yield Row(
        "COW with the search, 16 gas chromatograms", search, quality=repr(search.result)[1:-1]
    )

    dupont = array("dupont")["x"]
    yield dtw_row("54 batches of 100 x 10", dupont[1:], dupont[0])
    yield dtw_row("2 gas chromatograms of 5,000 points", gas[-2:], gas[0])
    dryer = read_batches(DATA / "arrays" / "dryer.npz", exclude="ClockTime")
    learnt = ours(lambda: Aligner("dtw").fit_transform(dryer))
    left = learnt.result.var("batch").mean("time") / Aligner().fit_transform(dryer).var(
        "batch"
    ).mean("time")
    quality = f"median variance between batches {left.median():.0%} of that after a linear stretch"
    yield Row("DTW with learnt weights, 71 dryer batches", learnt, quality=quality)
    with tempfile.TemporaryDirectory() as folder:
        yield from reading_rows(Path(folder))
