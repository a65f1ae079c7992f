"""Simulated results in format version 1, which every later release must open whole."""

from pathlib import Path

import numpy as np
import pytest

import trilinea

FOLDER = Path(__file__).parent / "format_1"


def test_a_study_opens_with_its_values_metadata_and_history():
    study = trilinea.load(FOLDER / "study.nc")
    assert float(study["eem"].sum()) == pytest.approx(257.3724)
    assert study["source"].values.tolist() == [
        "river",
        "river",
        "estuary",
        "coast",
        "coast",
        "lake",
    ]
    assert trilinea.history(study)[-1]["step"] == "correct"


def test_a_model_opens_and_still_scores_its_samples():
    model, study = (trilinea.load(FOLDER / name) for name in ("model.nc", "study.nc"))
    assert model.sse_ == pytest.approx(0.5329096)
    np.testing.assert_allclose(model.transform(study), model.factors_[0], atol=1e-9)
    assert model.corrections["calibration"] == "raman"
    assert model.alarm_limits().excess == pytest.approx(1.5)
    assert len(model.held_out_) == 6
