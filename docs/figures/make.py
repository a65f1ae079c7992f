"""Redraw all the figures but the app's screenshot: `python docs/figures/make.py [PAGE ...]`.

A figure is the last one that the page's code has drawn at that point, unless it is listed here.
"""

import contextlib
import io
import re
import sys
import tempfile
from pathlib import Path

import matplotlib
from matplotlib import pyplot
from PIL import Image

import trilinea
from trilinea import plots

FOLDER = Path(__file__).resolve().parent
CODE_OR_FIGURE = re.compile(r"^```python\n(.*?)^```|\]\(figures/([\w-]+)\.png\)", re.S | re.M)


def prediction(names):
    drugs = ["conc_cip", "conc_nap", "conc_zol"]
    study = trilinea.simulate.simulate_spiked()
    result = trilinea.predict.evaluate(study, drugs, groups="water", models=["pls", "scaled-pls"])
    _, axes = pyplot.subplots(2, 3, figsize=(9.6, 5.2), layout="constrained")
    plots.predict.parity(result, axes[0])
    plots.predict.importance(result, axes[1])


def multiway_choice(names):
    _, axes = pyplot.subplots(1, 2, figsize=(9, 3), layout="constrained")
    plots.multiway.rank_scan(names["scan"], axes[0])
    plots.multiway.comparison(trilinea.multiway.compare_models(names["X"], 3), axes[1])


# Each takes the names that the page's code has defined.
DRAWN_HERE = {"prediction": prediction, "multiway-choice": multiway_choice}


def run(page, at_figure=lambda name, names: None):
    """Run a page's Python blocks in order, in the current folder, and give their names."""
    matplotlib.use("Agg")
    names, text = {}, page.read_text("utf-8")
    try:
        for found in CODE_OR_FIGURE.finditer(text):
            if found[2]:
                at_figure(found[2], names)
            else:
                # With the lines above it blank, a traceback gives the line in the page.
                above = "\n" * text.count("\n", 0, found.start(1))
                exec(compile(above + found[1], page, "exec"), names)
    finally:
        pyplot.close("all")
    return names


def save(name, names):
    if name in DRAWN_HERE:
        DRAWN_HERE[name](names)
    drawn = io.BytesIO()
    pyplot.gcf().savefig(drawn, dpi=90)
    # A palette makes the file a third of the size.
    picture = Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    picture.save(FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or FOLDER.parent.glob("*.md"):
        if page.name != "app.md" and "](figures/" in page.read_text("utf-8"):
            with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
                run(page, save)
