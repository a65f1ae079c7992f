"""Figures that other programs got on real data."""

import numpy as np
import pytest

from trilinea import NPLS, Parafac, Parafac2, Tucker, UnfoldPCA, multiway


@pytest.fixture(scope="module")
def arrays(reference_data):
    return lambda name: dict(np.load(reference_data / "arrays" / f"{name}.npz"))


def test_amino_fits(arrays):
    x = arrays("amino")["x"]
    assert round(UnfoldPCA(3).fit(x).explained_, 3) == 99.973
    table = multiway.compare_models(x, {"PARAFAC": Parafac(3, constraints=None, n_jobs=1)})
    assert round(table["explained"].item(), 3) == 99.937


@pytest.mark.parametrize(("analyte", "error"), [(0, 0.04), (1, 0.03), (2, 0.14)])
def test_gram_gives_the_amino_acids_in_both_mixtures(arrays, analyte, error):
    x, y = (arrays("amino")[key] for key in "xy")
    found = [multiway.gram(x[analyte], x[n], 3, y[analyte, analyte]).concentration for n in (3, 4)]
    np.testing.assert_allclose(found, y[3:, analyte], error)


def test_the_phenylalanine_that_gram_finds_in_excess_is_in_the_data(arrays):
    x, y = (arrays("amino")[key] for key in "xy")
    shares = np.linalg.lstsq(x[:3].reshape(3, -1).T, x[3:].reshape(2, -1).T)[0][2]
    assert (shares > 1.1 * y[3:, 2] / y[2, 2]).all()
    np.testing.assert_allclose([multiway.gram(x[2], x[n], 3).ratio for n in (3, 4)], shares, 0.03)


@pytest.mark.parametrize(("ranks", "missing"), [((2, 4, 3), False), ((2, 5, 3), True)])
def test_tucker_leaves_the_local_minimum_of_its_first_start(arrays, ranks, missing):
    x = arrays("tv_ratings")["x"]
    x[0, 0, 0] = np.nan if missing else x[0, 0, 0]
    one, usual, many = (Tucker(ranks, n_starts=n).fit(x).sse_ for n in (1, None, 20))
    assert usual == pytest.approx(many, 1e-6) and usual < 0.99 * one


def test_tucker_on_tv_ratings(arrays):
    assert Tucker((2, 3, 4)).fit(arrays("tv_ratings")["x"]).sse_ == pytest.approx(
        51113.10, abs=0.01
    )


def test_npls_on_bread(arrays):
    bread = arrays("bread")
    model = NPLS(4).fit(bread["x"], bread["y"])
    assert model.explained_y_.round(2).tolist() == [75.41, 93.13, 97.59, 99.56]
    np.testing.assert_allclose(model.explained_x_, bread["ref_explained_x"])
    for factor, key in zip(model.factors_, ["scores", "w_attributes", "w_judges"], strict=True):
        np.testing.assert_allclose(np.abs(factor), np.abs(bread[f"ref_{key}"]), atol=1e-9)
    found = multiway.cross_validate(model, bread["x"], bread["y"])
    assert found.rmse["y"].round(4).tolist() == [0.2991, 0.1977, 0.1450, 0.1437]


@pytest.mark.filterwarnings("ignore::trilinea.errors.TrilineaWarning")
def test_parafac2_on_a_window_of_lcms(arrays):
    x = arrays("lcms")["x"][:, 1100:1200]
    model = Parafac2(3).fit(x)
    assert model.converged_ and model.sse_ < 0.7 * Parafac(3, n_jobs=1).fit(x).sse_
