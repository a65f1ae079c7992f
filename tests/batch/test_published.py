import runpy
from pathlib import Path

import numpy as np
import pytest

from trilinea import BatchMonitor


@pytest.fixture(scope="module")
def arrays(reference_data):
    return lambda name: np.load(reference_data / "arrays" / f"{name}.npz")


def test_sbr_matches_the_published_model(arrays):
    sbr = arrays("sbr")
    monitor = BatchMonitor(2).fit(sbr["x"])
    assert monitor.explained_ == pytest.approx([17.085, 10.053], abs=0.001)
    scores = monitor.check(sbr["x"])[["t1", "t2"]].to_numpy()
    assert np.abs(scores) == pytest.approx(np.abs(sbr["ref_scores"]), abs=0.01)
    assert monitor.reference_.query("alarm").index.tolist() == [34, 37]


@pytest.mark.parametrize("rank", [2, 3])
def test_sbr_faults_are_found_on_line(arrays, rank):
    batches = arrays("sbr")["x"]
    monitor = BatchMonitor(rank).fit(np.delete(batches, [33, 36], axis=0))
    replay = monitor.replay(batches)
    assert (replay["d"].sel(batch=37) > replay["d_limit"].sel(limit="99"))[:40].any()
    assert (replay["spe"].sel(batch=34) > replay["spe_limit"].sel(limit="99"))[99:114].any()
    table = monitor.check(batches)
    assert table.loc[[34, 37], "alarm_by"].tolist() == ["SPE", "D"]
    assert table.loc[34, "alarm_at"] >= 100
    assert table["alarm"].sum() - 2 <= 3 and monitor.reference_["alarm"].sum() <= 3


def test_dupont_matches_the_published_model(arrays):
    batches = arrays("dupont")["x"]
    monitor = BatchMonitor(2).fit(batches)
    table = monitor.check(batches)
    assert monitor.explained_ == pytest.approx([38.3, 17.6], abs=0.05)
    assert table["spe"].idxmax() == 49
    assert np.sqrt(table["spe"].max()) == pytest.approx(39.29, abs=0.005)
    assert set(np.hypot(table["t1"], table["t2"]).nlargest(6).index) == set(range(50, 56))
    by_time = monitor.contributions(batches[48])["spe"].sum("variable").to_series()
    assert set(by_time.nlargest(7).index) == set(range(57, 64))


@pytest.mark.parametrize("align", ["linear", "dtw"])
def test_the_dryer_has_usable_limits_and_shows_its_longest_batch(arrays, align):
    table = BatchMonitor(3, align=align).fit(arrays("dryer")["x"][..., :-1]).reference_
    assert table["spe_99"].iloc[0] < 8 * table["spe"].median()
    assert table["alarm"].sum() <= 4
    assert table.query("unusual_duration").index.tolist() == [34]


@pytest.mark.parametrize(("name", "found"), [("sbr", {34, 37}), ("dryer", {"34"})])
def test_the_examples_find_the_known_faults(reference_data, name, found):
    script = Path(__file__).parents[2] / "examples" / f"{name}.py"
    table = runpy.run_path(script)["main"](reference_data / "arrays" / f"{name}.npz")
    assert found <= set(table.index) and len(table) <= 4
