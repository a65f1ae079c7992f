import re
from pathlib import Path

import matplotlib
import pytest


@pytest.mark.parametrize("page", ["mcr.md", "kinetics.md"])
def test_the_example_gives_a_sound_model(page):
    matplotlib.use("Agg")
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    assert names["model"].faults_ == []
    assert names["model"].lack_of_fit_ < 2.5
