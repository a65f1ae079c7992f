"""Scoring new samples, in memory and from raw files."""

import tempfile
from pathlib import Path

import numpy as np
from harness import Row, array, command, ours, theirs
from scipy.optimize import nnls

import trilinea
from trilinea.simulate import simulate_study, write_aqualog
from trilinea.solvers.algebra import khatri_rao


def in_memory(count):
    cube = array("portsurvey")["x"]
    model = trilinea.Parafac(6, n_starts=10, n_jobs=1).fit(cube)
    eems, mask = cube[np.arange(count) % len(cube)], model.mask_.ravel()
    design = khatri_rao(model.factors_[1:])[mask]

    def loop():
        """The design is made once, and cut down only for a sample with gaps of its own."""
        results = np.empty((count, 7))
        for row, eem in zip(results, eems.reshape(count, -1), strict=True):
            cells = eem[mask]
            seen = cells == cells
            problem = (design, cells) if seen.all() else (design[seen], cells[seen])
            row[:6], norm = nnls(*problem)
            row[6] = norm / np.sqrt(len(problem[1]))
        return results

    own, other = ours(lambda: model.check(eems), 5), theirs(loop, 3)
    gap = np.abs(own.result[[*model.get_feature_names_out(), "residual"]] - other.result).max(None)
    return Row(f"`check`, {count:,} EEMs", own, "A loop of `nnls`", other, f"Within {gap:.0e}")


def from_files(counts):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        write_aqualog(simulate_study(4, 50, replicates=1).study, root / "known")
        model = trilinea.Parafac(4, n_starts=4, n_jobs=1).fit(trilinea.load_study(root / "known"))
        trilinea.save(model, root / "model.nc")
        files = sorted((root / "known").glob("*.dat"))
        (new := root / "new").mkdir()

        def add(number):
            for file in files[3 * (number % 50) :][:3]:
                (new / f"{number}-{file.name}").hardlink_to(file)

        for done, count in zip((0, *counts), counts, strict=False):
            for number in range(done, count):
                add(number)
            timing = command("project", root / "model.nc", new, "--out", root / "scores")
            yield Row(f"`trilinea project`, {count:,} samples", timing)
        with trilinea.monitoring.Watcher(model, new, root / "watch" / "results.csv", 0) as watcher:
            watcher.poll()
            add(counts[-1])
            yield Row("`watch` on that folder, one sample more", theirs(watcher.poll))


def measure():
    yield from map(in_memory, (200, 10_000))
    yield from from_files((500, 5000))
