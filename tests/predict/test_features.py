import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from trilinea import TrilineaError
from trilinea.predict import PLS, CommonGrid, FillGaps, FlatPCA, OpticalIndices, ParafacScores


def test_the_grid_is_what_all_share_give_or_take_rounding(waters):
    eems = waters["eem"].fillna(0)
    shifted = eems[1].assign_coords(emission=eems["emission"] + 0.1)
    parts = [eems[0], shifted, eems[2, 3:, :-2].T]
    grid = CommonGrid().fit(parts)
    np.testing.assert_array_equal(grid.transform(parts), eems[:3, 3:, :-2])
    with pytest.raises(TrilineaError, match="lack the model's emission range"):
        grid.transform(eems[:, 10:])
    with pytest.raises(TrilineaError, match="share 0 emission"):
        CommonGrid().fit([eems[0], shifted.assign_coords(emission=eems["emission"] + 2.5)])


def test_a_padded_scan_shortens_the_grid(waters):
    eems = waters["eem"].fillna(0)
    eems[5, -4:] = np.nan
    assert CommonGrid().fit_transform(eems).shape == eems[:, :-4].shape


def test_gaps_are_filled_close_to_the_truth_and_scatter_is_cut_from_new_samples():
    rows, columns = np.mgrid[:30, :20]
    truth = np.exp(-((rows - 14) ** 2) / 150 - (columns - 9) ** 2 / 90) * np.c_[1:4][:, None]
    band = abs(rows - columns - 5) < 2
    filler = FillGaps().fit(np.where(band, np.nan, truth))
    np.testing.assert_allclose(filler.transform(truth + 100 * band), truth, 0.04, 0.06)


def test_pca_equals_scikit_learns(waters):
    filled = FillGaps().fit_transform(waters)
    rows = filled.values.reshape(len(filled), -1)
    ours, theirs = FlatPCA().fit(filled), PCA(10, svd_solver="full").fit(rows)
    np.testing.assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    np.testing.assert_allclose(abs(ours.transform(filled)), abs(theirs.transform(rows)), atol=1e-7)
    assert ours.loadings_.dims == ("emission", "excitation", "component")
    assert FlatPCA().fit_transform(filled[:4]).shape == (4, 3)
    with pytest.raises(TrilineaError, match="FillGaps"):
        FlatPCA().fit(waters)
    with pytest.raises(TrilineaError, match="all the same"):
        FlatPCA().fit(np.ones((5, 3, 3)))


@pytest.mark.parametrize("features", [FlatPCA(), ParafacScores(7, n_starts=2), OpticalIndices()])
def test_each_kind_of_feature_predicts_in_a_pipeline(waters, features):
    pipeline = make_pipeline(CommonGrid(), FillGaps(), features, PLS(scale=True))
    y, groups = waters["conc_cip"].values, waters["water"].values
    assert cross_val_score(pipeline, waters["eem"], y, groups=groups, cv=GroupKFold(3)).mean() > 0.3
