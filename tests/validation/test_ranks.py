import numpy as np
import pandas as pd
import pytest
import xarray as xr

import trilinea
from trilinea import sweep
from trilinea.simulate import simulate_study
from trilinea.validation.recommendation import recommend


@pytest.mark.parametrize("rank", [1, 2, 4])
def test_the_planted_rank_is_recommended(rank):
    study = trilinea.correct(simulate_study(rank, 20, replicates=1, seed=rank).study)
    result = sweep(study, None if rank == 1 else range(2, 6), n_starts=5, max_iter=500)
    assert (result.recommendation.rank, result.recommendation.validated) == (rank, True)
    assert result.model is result.models[rank]
    assert result.table["residual_structure"][rank] < 0.2


def test_a_rank_in_a_sweep_is_the_model_that_parafac_gives(corrected, model):
    result = sweep(corrected, 3, n_starts=8)
    np.testing.assert_allclose(result.model.fmax_, model.fmax_, atol=1e-9)
    assert result.table.loc[3, "held_out_gain"] > 50
    assert sweep(corrected, 3, n_starts=2, init=model, validate=False).model.sse_ == pytest.approx(
        model.sse_
    )


def test_held_out_error_is_the_noise_at_the_true_rank_and_no_less_beyond(planted):
    clean, _ = planted((20, 25, 20), 2)
    array, _ = planted((20, 25, 20), 2, noise=0.2)
    errors = sweep(array, [2, 4], validate=False, n_starts=4).table["held_out_error"]
    assert errors[2] == pytest.approx(np.sum((array - clean) ** 2) / np.sum(array**2), rel=0.15)
    assert errors[4] > errors[2]


def test_with_too_few_samples_the_model_is_said_not_to_be_validated(planted):
    result = sweep(planted((5, 20, 15), 3, noise=0.01)[0], n_starts=4)
    advice = result.recommendation
    assert list(result.models) == [2, 3, 4, 5]
    assert (advice.rank, advice.validated) == (3, False)
    assert "not validated" in advice.doubts[0]
    assert "there are 5" in advice.doubts[0]


def advice(gain, halves, core, faults):
    table = pd.DataFrame(
        {"held_out_gain": gain, "split_half": halves, "core_consistency": core, "faults": faults},
        [2, 3, 4],
    )
    table = table.assign(
        validated=table["split_half"] > 0.95,
        spectra_checked=True,
        starts=9,
        starts_at_best=9,
        score_correlation=0.5,
        highest_leverage=0.2,
        residual_structure=0.1,
    )
    return recommend(
        table, {rank: ["C1: odd."] * count for rank, count in table["faults"].items()}, None
    )


def test_passing_is_not_monotone_and_core_consistency_rules_nothing_out():
    assert advice([50, 50, 20], [0.99, 0.7, 0.99], [90, 20, 3], [0, 0, 0]).rank == 4


def test_a_faulty_component_must_earn_its_place():
    assert advice([50, 50, 50], [0.99] * 3, [50] * 3, [0, 0, 1]).rank == 4
    modest = advice([50, 50, 10], [0.99] * 3, [50] * 3, [0, 0, 1])
    assert modest.rank == 3
    assert "4 components also pass" in modest.doubts[0]


def test_a_reproducible_component_that_predicts_nothing_is_not_taken():
    assert advice([50, 50, 0.1], [0.99] * 3, [99] * 3, [0, 0, 0]).rank == 3


def test_it_says_so_when_no_rank_validates():
    result = advice([50, 40, 0], [0.8, 0.7, 0.2], [99, 95, 0], [0, 0, 0])
    assert (result.rank, result.validated) == (3, False)
    assert "No rank that was tried validates" in result.doubts[0]


def test_a_much_better_rank_that_fails_validation_is_a_doubt():
    result = advice([50, 60, 0], [0.99, 0.2, 0.2], [99, 10, 0], [0, 0, 0])
    assert result.rank == 2
    assert "may merge or miss components" in result.doubts[0]


def test_a_dilution_series_is_never_validated(planted):
    array, _ = planted((1, 20, 15), 3)
    series = array * np.linspace(0.1, 1, 12)[:, None, None]
    series += np.random.default_rng(0).normal(0, 1e-4, series.shape)
    result = sweep(series, [2, 3], n_starts=4).recommendation
    assert not result.validated
    assert any("dilution series" in doubt for doubt in result.doubts)


def labelled(file):
    data = np.load(file)
    coords = {"emission": data["em"], "excitation": data["ex"]}
    return xr.Dataset({"eem": (("sample", *coords), data["x"])}, coords), data


def test_portsurvey_gets_five_or_six(reference_data):
    study, data = labelled(reference_data / "arrays" / "portsurvey.npz")
    visits = np.char.add(data["site"], data["cruise"])
    assert sweep(study, replicates=visits).recommendation.rank in (5, 6)


def test_the_dreem2_dataset_gets_five_as_its_authors_cropped_it(reference_data):
    study, _ = labelled(reference_data / "arrays" / "dreem2_dataset.npz")
    cropped = study.sel(emission=slice(300, None), excitation=slice(250, 450))
    result = sweep(cropped).recommendation
    assert (result.rank, result.validated) == (5, True)


def test_the_whole_dreem2_dataset_gets_five_or_a_stated_doubt(reference_data):
    study, _ = labelled(reference_data / "arrays" / "dreem2_dataset.npz")
    result = sweep(trilinea.correct(study)).recommendation
    assert result.rank == 5 or (
        result.rank == 4 and any("5 components" in d for d in result.doubts)
    )
