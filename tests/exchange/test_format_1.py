"""Simulated results in format version 1, which every later release must open whole."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import trilinea
from trilinea.exchange import storable, stored_state

FOLDER = Path(__file__).parent / "format_1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text("utf-8"))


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


@pytest.mark.parametrize("name", ANSWERS)
def test_every_other_type_opens_and_gives_the_answers_that_it_gave(name):
    answer = runpy.run_path(str(FOLDER.with_name("stored_cases.py")))["answer"]
    found = answer(name, trilinea.load(FOLDER / f"{name}.nc"), trilinea.load(FOLDER / "inputs.nc"))
    assert found == pytest.approx(ANSWERS[name], abs=1e-4 * max(map(abs, ANSWERS[name])))


def test_every_class_that_can_be_saved_is_in_one_of_the_files(monkeypatch):
    seen = set()
    monkeypatch.setattr(
        stored_state, "class_named", lambda n: seen.add(n) or storable.class_named(n)
    )
    for name in ANSWERS:
        trilinea.load(FOLDER / f"{name}.nc")
    assert seen == set(storable.MODULES)
