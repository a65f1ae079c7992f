import numpy as np
import pytest

import trilinea
from trilinea import Parafac, TrilineaError, TrilineaWarning
from trilinea.simulate import simulate_study

SCORES = ["C1", "C2", "C3"]


@pytest.fixture(scope="module")
def raw():
    return simulate_study(3, 8, replicates=1, noise=0.003).study


def fitted(raw, **settings):
    return Parafac(3, n_starts=3, n_jobs=1).fit(trilinea.correct(raw, **settings))


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "stardom", "emission": (300, 560), "smooth": 20, "excitation_step": 10},
        {"inner_filter": False, "calibration": "none", "regions": [{"excitation": 255}]},
        {"calibration": "quinine", "quinine_slope": 500, "interpolate_gaps": True},
        {"regions": [{"excitation": 255, "samples": ["lake-08"]}]},
    ],
)
def test_a_raw_sample_alone_gets_its_fitted_scores(raw, settings):
    model = fitted(raw, **settings)
    table = model.check(raw.isel(sample=[2]))
    np.testing.assert_allclose(table[SCORES], model.factors_[0][[2]], rtol=1e-7)


def test_a_correction_that_the_model_did_not_have_is_not_done(raw):
    model = fitted(raw.drop_vars("absorbance"))
    np.testing.assert_allclose(model.check(raw)[SCORES], model.factors_[0], rtol=1e-7)


@pytest.mark.parametrize(
    ("lost", "reason"),
    [("absorbance", "no absorbance"), ("blank", "no blank"), ("applied", "no emission correction")],
)
def test_a_lone_sample_without_a_file_gets_no_scores(simulation, model, lost, reason):
    with pytest.warns(TrilineaWarning, match=reason):
        table = model.check(simulation.study.isel(sample=[0]).drop_vars(lost))
    assert table["alarm"].item()
    assert table[SCORES].isna().all(axis=None)


def test_such_a_sample_keeps_its_row_among_others(simulation, model):
    study = simulation.study.isel(sample=[0, 1, 2]).copy(deep=True)
    study["absorbance"][1] = np.nan
    with pytest.warns(TrilineaWarning, match="no absorbance"):
        table = model.check(study)
    assert table["C1"].isna().tolist() == table["alarm"].tolist() == [False, True, False]


def test_a_blank_does_not_stand_in_for_the_raman_scan_that_the_model_had(raw):
    scans = raw["blank"].sel(excitation=350, blank_scan=raw["blank_id"]).values * 1.3
    study = raw.assign(raman=(("sample", "raman_emission"), scans))
    study = study.assign_coords(raman_emission=raw["emission"].values)
    with pytest.warns(TrilineaWarning, match="no Raman scan"):
        assert fitted(study).check(raw)["C1"].isna().all()
    model = fitted(raw)
    np.testing.assert_allclose(model.check(study)[SCORES], model.factors_[0], rtol=1e-7)


def test_half_corrected_samples_and_other_units_are_refused(simulation, corrected, model):
    with pytest.raises(TrilineaError, match="inner filter correction"):
        model.check(trilinea.correct(simulation.study, inner_filter=False))
    with pytest.raises(TrilineaError, match="is in RU, but these samples are in QSU"):
        model.check(corrected["eem"].assign_attrs(units="QSU"))


def test_counts_are_put_on_the_integration_time_of_the_model(raw):
    def timed(*seconds):
        times = np.resize(seconds, 8)
        longer = raw.assign(eem=raw["eem"].copy(data=raw["eem"].values * times[:, None, None]))
        return longer.assign_coords(
            integration_time=("sample", times / 2), blank_integration_time=("sample", [0.5] * 8)
        )

    model = fitted(timed(1.0), calibration="none")
    doubled = timed(2.0).assign(blank=raw["blank"] * 2).drop_vars("blank_integration_time")
    for study in (doubled, timed(1.0, 3.0)):
        np.testing.assert_allclose(model.check(study)[SCORES], model.factors_[0], rtol=1e-7)


def test_samples_on_a_wider_grid_are_interpolated(raw):
    model = fitted(raw, emission=(300, 560), excitation=(250, 440))
    grid = {"emission": np.arange(281, 600, 3.0), "excitation": np.arange(244, 451, 2.0)}
    # The same seed gives the same waters, with other noise and other lamps.
    table = model.check(simulate_study(3, 8, replicates=1, noise=0.003, **grid).study)
    assert not table["alarm"].any()
    np.testing.assert_allclose(table[SCORES], model.factors_[0], rtol=0.08)
