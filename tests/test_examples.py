"""The worked examples."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def example(name, data):
    return runpy.run_path(ROOT / "examples" / name)["main"](data)


def test_amino_finds_the_concentrations_of_the_mixture(reference_data):
    table = example("amino.py", reference_data / "arrays" / "amino.npz")
    assert table["component"].is_unique
    assert (abs(table["found"] - table["true"]) < 2 * table["error"]).all()
    assert (table["error"] < 0.1 * table["true"]).all()


def test_dorrit_predicts_all_four_despite_saturated_samples(reference_data):
    table = example("dorrit.py", reference_data / "arrays" / "dorrit_raw.npz")
    assert table["component"].is_unique
    assert (table["RMS error"] < 0.12 * table["highest"]).all()
