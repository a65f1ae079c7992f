import numpy as np
import pytest

import trilinea
from trilinea import Parafac, TrilineaError, bootstrap
from trilinea.diagnostics.congruence import match_components
from trilinea.simulate import simulate_study
from trilinea.validation import jackknife, sensitivity


def test_intervals_on_fmax_cover_the_truth():
    covered = []
    for seed in range(40):
        truth = simulate_study(2 + seed % 2, 36, replicates=1, shuffle=True, seed=seed)
        study = trilinea.correct(truth.study)
        result = bootstrap(study, Parafac(2 + seed % 2, n_starts=4), 40)
        planted = [truth.emission.sel(emission=study["emission"]).values, truth.excitation.values]
        lower, upper = result.fmax.values[
            :, :, match_components(planted, result.model.factors_[1:])
        ]
        covered.append(np.mean((lower <= truth.fmax.values) & (truth.fmax.values <= upper)))
    assert 0.90 < np.mean(covered) < 0.98


def test_bands_are_as_wide_as_repeating_the_study_shows(planted):
    clean, _ = planted((40, 12, 10), 1)
    rng = np.random.default_rng(0)
    studies = [clean + rng.normal(0, 0.02, clean.shape) for _ in range(60)]
    spread = np.std(
        [Parafac(1, n_starts=1, constraints=None).fit(s).factors_[1] for s in studies], axis=0
    )
    bands = bootstrap(studies[0], Parafac(1, n_starts=1, constraints=None)).loadings["mode_1"]
    assert float(bands.diff("limit").mean()) == pytest.approx(2 * 1.96 * spread.mean(), rel=0.2)


def test_copies_do_not_narrow_the_bands_when_they_are_known_as_replicates(planted):
    array = np.repeat(planted((15, 12, 10), 1, noise=0.1)[0], 9, axis=0)
    model = Parafac(1, n_starts=1).fit(array)
    grouped, naive = (
        bootstrap(array, model, 60, replicates=labels).table["mode_1_band"].item()
        for labels in (np.arange(135) // 9, [])
    )
    assert grouped / naive == pytest.approx(3, rel=0.35)


def test_the_result_does_not_depend_on_the_threads(corrected):
    one, two = (bootstrap(corrected, Parafac(3, n_starts=3, n_jobs=jobs), 20) for jobs in (1, 2))
    np.testing.assert_allclose(one.fmax, two.fmax, atol=1e-9)


def test_too_few_samples_are_refused(planted):
    with pytest.raises(TrilineaError, match="at least 8 independent samples"):
        bootstrap(planted((5, 8, 8), 1)[0], 1)


def test_the_jackknife_points_at_a_water_whose_spectra_are_shifted(corrected):
    study = corrected.copy(deep=True)
    study["eem"][4:6] = study["eem"][4:6].shift(emission=2)
    table = jackknife(study, Parafac(3, n_starts=4))
    assert table.index[table["shift"] == table["shift"].max()].tolist() == [
        "river-03 (01)",
        "river-03 (02)",
    ]
    assert table["shift"].max() > 4 * table["shift"].median()


def test_sensitivity_reports_each_variant_against_an_ordinary_refit(simulation, corrected, model):
    table = sensitivity(simulation.study, model)
    assert table.index.unique("variant").tolist() == [
        "narrower scatter bands",
        "wider scatter bands",
        "no normalisation",
        "without flagged samples",
    ]
    assert table[["emission", "excitation"]].min(axis=None) > 0.99
    without = Parafac(3, n_starts=8).fit(corrected.drop_sel(sample=simulation.outliers))
    cosines = (model.factors_[1].T @ without.factors_[1]).max(axis=1)
    np.testing.assert_allclose(table.loc["without flagged samples", "emission"], cosines, atol=1e-6)


def test_corrected_data_leave_the_scatter_variants_out(corrected, model):
    assert "wider scatter bands" not in sensitivity(corrected, model).index.unique("variant")


def test_a_jackknife_of_many_groups_leaves_out_runs_and_finds_the_odd_one(planted, monkeypatch):
    monkeypatch.setattr("trilinea.validation.resampling._MAX_LEFT_OUT", 10)
    array, _ = planted((40, 9, 8), 2, noise=0.01)
    array[22, 3] += 2
    table = jackknife(array, Parafac(2, n_starts=2, n_jobs=1))
    assert table["group"].tolist() == np.repeat(np.arange(10), 4).tolist()
    assert table["shift"].idxmax() == 20
