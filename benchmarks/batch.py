"""Batch monitoring: fitting and on-line replay, beside process-improve."""

import tempfile

import numpy as np
import pandas as pd
from harness import Row, array, command, ours, theirs

from trilinea import BatchMonitor
from trilinea.simulate.batches import simulate_batches


def replay(reference, batches, rank):
    """Where D and SPE are beyond their 99 % limits, by batch and time."""
    found = BatchMonitor(rank).fit(reference).replay(batches)
    return [(found[name] > found[f"{name}_limit"].sel(limit="99")).values for name in ("d", "spe")]


def replay_with_process_improve(reference, batches, rank):
    """The same. Its limits come from the fitted batches, so it has no refits to make."""
    from process_improve import batch

    good = dict(enumerate(map(pd.DataFrame, reference)))
    model = batch.BatchPCA(n_components=rank).fit(good)
    monitor = batch.BatchMonitor(model, spe_statistic="instantaneous").fit(good)
    found = [monitor.monitor(pd.DataFrame(values)) for values in batches]
    return [np.array([each[name] for each in found]) for name in ("t2_alarm", "spe_alarm")]


def side_by_side(task, reference, batches, rank, quality):
    own = ours(lambda: replay(reference, batches, rank))
    peer = theirs(lambda: replay_with_process_improve(reference, batches, rank))
    return Row(task, own, "process-improve", peer, quality(own.result, peer.result))


def measure():
    import process_improve.batch  # noqa: F401  (so that its import is not timed)

    def first_alarms(*sides):
        d = " and ".join(str(beyond[0][36].argmax() + 1) for beyond in sides)
        spe = " and ".join(str(beyond[1][33, 99:].argmax() + 100) for beyond in sides)
        return f"batch 37 crosses the D limit at sample {d}; 34 the SPE limit at {spe}"

    sbr = array("sbr")["x"]
    good = np.delete(sbr, [33, 36], axis=0)
    yield side_by_side("Monitor: fit SBR, replay its 53 batches", good, sbr, 2, first_alarms)

    def beyond_limit(*sides):
        shares = " and ".join(f"{100 * beyond[1].mean():.1f}" for beyond in sides)
        return f"{shares} % of good samples beyond the 99 % SPE limit"

    small = simulate_batches(30, 60, (), n_times=60, n_wavelengths=10, seed=7).batches.values
    task = "Monitor: fit 30 simulated batches of 60 x 10, replay 60 new ones"
    yield side_by_side(task, small[:30], small[30:], 3, beyond_limit)

    large = simulate_batches(1000, 1000, (), n_times=200, n_wavelengths=20, seed=7).batches.values
    timing = ours(lambda: BatchMonitor(3).fit(large[:1000]).check(large[1000:]), repeats=1)
    quality = f"{100 * timing.result['alarm'].mean():.1f} % false alarms, set for 1 %"
    yield Row("Monitor: fit 1,000 batches of 200 x 20, judge 1,000 more", timing, quality=quality)

    with tempfile.TemporaryDirectory() as folder:
        timing = command("demo", "batch", "--out", folder)
        alarms = pd.read_csv(f"{folder}/batches.csv").query("alarm")["batch"]
    yield Row("`trilinea demo batch`", timing, quality=f"alarms for {', '.join(alarms)}")
