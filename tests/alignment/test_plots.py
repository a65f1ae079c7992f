import numpy as np
from matplotlib.figure import Figure

from trilinea import cow
from trilinea.alignment import Aligner
from trilinea.plots import alignment as plots


def test_figures_of_a_warping_show_its_numbers(chromatograms):
    result = cow(chromatograms(3)[0], 0, [40, 60], [2, 4], n_jobs=1)
    figure = Figure()
    axes = figure.subplots(4)
    _, after = plots.signals(result, axes[:2])
    np.testing.assert_array_equal(after.lines[1].get_ydata(), result.warped[1])
    delays = plots.shifts(result, axes[2]).lines[-1].get_ydata()
    np.testing.assert_allclose(delays, result.positions[2] - np.arange(600))
    chosen = plots.search(result, axes[3]).collections[1].get_offsets()
    assert chosen.tolist() == [[result.segment, result.slack]]
    figure.draw_without_rendering()


def test_figures_of_batches_keep_names_as_text(process):
    batches = process(3).assign_coords(batch=["a", r"$\oops$", "c"])
    aligned = Aligner("phase").fit_transform(batches)
    figure = Figure()
    axes = figure.subplots(3)
    _, after = plots.trajectories(batches, aligned, "pressure", r"$\oops$", axes[:2])
    np.testing.assert_array_equal(after.lines[-1].get_ydata(), aligned[1, :, 2])
    late = plots.pace(aligned, ["c"], axes[2]).lines[-1].get_ydata()[-1]
    assert late == aligned["duration"][2] - aligned["time"][-1]
    figure.draw_without_rendering()
