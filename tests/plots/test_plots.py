import matplotlib
import numpy as np
import pytest
import xarray as xr
from matplotlib import pyplot
from matplotlib.figure import Figure

import trilinea
from trilinea import Parafac, TrilineaError, plots

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_uneven_steps_leave_no_stripes():
    data = xr.DataArray(
        np.ones((4, 3)), {"emission": [300, 302, 305, 310], "excitation": [250, 255, 260]}
    )
    (mesh,) = plots.eem(data.T).collections
    assert mesh.get_coordinates()[:, 0, 1].tolist() == [299, 301, 303.5, 307.5, 312.5]


def test_spectra_are_drawn_into_the_given_axes(model):
    axes = Figure().subplots(1, 3)
    assert list(plots.spectra(model, axes)) == list(axes)
    np.testing.assert_array_equal(axes[1].lines[0].get_ydata(), model.factors_[1][:, 1])
    with pytest.raises(TrilineaError, match="needs 3 axes"):
        plots.spectra(model, axes[0])


def test_a_failed_check_is_marked(corrected):
    merged = Parafac(1, n_starts=1).fit(
        corrected["eem"] + 2 * corrected["eem"].roll(emission=45).fillna(0)
    )
    assert "second peak" in [text.get_text() for text in plots.spectra(merged)[0].texts]


def test_flagged_samples_are_named_verbatim(simulation, corrected):
    names = [
        r"$\bad{$" if name in simulation.outliers else name for name in corrected["sample"].values
    ]
    ax = plots.influence(Parafac(3, n_starts=3).fit(corrected.assign_coords(sample=names)))
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == [r"$\bad{$"]


def test_fmax_by_group_shows_each_median(model):
    axis = plots.fmax(model, "source")[0]
    assert [label.get_text() for label in axis.get_xticklabels()][:2] == ["river", "estuary"]
    river = axis.collections[1].get_segments()[0][0, 1]
    assert river == pytest.approx(np.median(model.fmax_.values[:8, 0]))


def test_four_way_models_can_be_drawn(planted):
    result = trilinea.sweep(planted((10, 6, 5, 7), 2, noise=0.05)[0], [2, 3], n_starts=2)
    assert [len(axis.lines) for axis in plots.spectra(result.models[2])] == [3, 3]
    assert plots.rank_spectra(result).shape == (3, 2)
    assert len(plots.leverage(result.model)) == 4
    assert len(plots.residuals(result)[0].lines) == 2
