"""The worked examples, and the code in the docs."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest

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


@pytest.mark.filterwarnings("ignore::trilinea.TrilineaWarning")
def test_the_tutorial_runs_and_finds_what_it_says(tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text("utf-8"), re.DOTALL
    ):
        exec(code, names)
    assert names["ranks"].recommendation.rank == 4
    assert names["verdicts"]["alarm"].sum() == 1


def test_ci_runs_the_readmes_test_line():
    (line,) = re.findall(
        r"^python3 .*pytest$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE
    )
    assert line in (ROOT / ".ci" / "run").read_text("utf-8")
