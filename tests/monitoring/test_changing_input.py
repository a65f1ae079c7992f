"""New samples that differ from the model's in how they were measured or filed."""

import pandas as pd
import pytest

import trilinea
from trilinea import TrilineaError
from trilinea.monitoring import Watcher
from trilinea.simulate import simulate_study, write_aqualog


def test_a_diluted_sample_is_allowed_more_noise(corrected, model):
    weak = corrected.sel(sample=["field-water-1"])
    plain, diluted = (
        model.check(s)["residual_limit"].item()
        for s in (weak, weak.assign_coords(dilution=("sample", [10.0])))
    )
    assert 5 * plain < diluted <= 10 * plain


def test_much_coarser_steps_are_refused(corrected, model):
    with pytest.raises(TrilineaError, match="emission_step = 16"):
        model.check(corrected.isel(emission=slice(None, None, 4)))


def test_a_table_follows_one_folder_and_keeps_no_stale_row(simulation, model, tmp_path):
    for name in ("one", "two"):
        write_aqualog(simulation.study.isel(sample=[0, 2]), tmp_path / name)
    table = tmp_path / "out" / "results.csv"
    with Watcher(model, tmp_path / "one", table, settle=0) as watcher:
        assert len(watcher.poll()) == 2
        short = simulate_study(3, 1, replicates=1, emission=range(280, 450, 4)).study
        write_aqualog(short.assign_coords(sample=["river-01"]), tmp_path / "one")
        watcher.poll()
    assert pd.read_csv(table)["sample"].tolist() == ["river-02"]
    with pytest.raises(trilinea.TrilineaError, match="is the table of"):
        Watcher(model, tmp_path / "two", table)
