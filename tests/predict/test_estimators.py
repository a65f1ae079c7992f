import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import trilinea
from trilinea import TrilineaError
from trilinea.predict import PLS, Forest, MultitaskMLP, Trivial, forest, mlp
from trilinea.predict.targets import Targets

MODELS = [PLS(3), Forest(10), MultitaskMLP((16,), learning_rate=0.02, epochs=30)]


def problem(count=120, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((count, 4))
    kind = np.array(["a", "b", "c"])[np.digitize(x[:, 1], [-0.5, 0.5])]
    return x, pd.DataFrame({"y": np.exp(0.5 * x[:, 0]), "kind": kind, "flag": x[:, 2] > 0})


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_stack_gives_the_weights_of_plain_training_alone(optimizer):
    train_alone = runpy.run_path(str(Path(__file__).with_name("plain_training.py")))["train_alone"]
    x, table = problem()
    table.loc[::7, "y"], table.loc[::5, "kind"] = np.nan, None
    targets = Targets.of(table)
    cases = list(product([120, 75], [2e-3, 5e-4], [False, True]))
    networks = [
        MultitaskMLP((12, 6), learning_rate=rate, log_targets=log, optimizer=optimizer, epochs=6)
        for _, rate, log in cases
    ]
    truth = targets.encode(table)
    mlp.fit_together(networks, [x[:n] for n, *_ in cases], targets, [truth[:n] for n, *_ in cases])
    for network, (n, _, log) in zip(networks, cases, strict=True):
        y = table[["y"]][:n]
        y = np.log1p(y / (y.median() / 10)) if log else y
        labels = [
            (pd.factorize(table[name][:n], sort=True)[0], k)
            for name, k in [("kind", 3), ("flag", 2)]
        ]
        standard = (x[:n] - x[:n].mean(0)) / x[:n].std(0), ((y - y.mean()) / y.std(ddof=0)).values
        alone = train_alone(network, *standard, labels)
        for (weights, biases), linear in zip(network.layers_, alone[::2], strict=True):
            np.testing.assert_allclose(weights, linear.weight.detach().T, atol=2e-6)
            np.testing.assert_allclose(biases, linear.bias.detach(), atol=2e-6)
    assert np.abs(networks[0].layers_[0][0] - networks[2].layers_[0][0]).max() > 1e-3


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_mixed_targets_with_gaps_are_learnt_in_any_unit_and_survive_saving(model, tmp_path):
    (x, table), (new, truth) = problem(), problem(seed=1)
    table.loc[::4, "y"], table.loc[1::4, "kind"] = np.nan, ""
    fitted = clone(model).fit(x, table)
    assert fitted.score(new, truth) > 0.75 > 0.4 > Trivial().fit(x, table).score(new, truth)
    assert fitted.predict(new)["flag"].dtype == bool
    np.testing.assert_allclose(fitted.predict_proba(new)["kind"].sum(axis=1), 1)
    for unit in (2.0**-40, 2.0**40):
        scaled = clone(model).fit(x * unit, table.assign(y=table["y"] * unit)).predict(new * unit)
        np.testing.assert_allclose(scaled["y"] / unit, fitted.predict(new)["y"], 1e-4)
    trilinea.save(fitted, tmp_path / "model.nc")
    assert trilinea.load(tmp_path / "model.nc").predict(new).equals(fitted.predict(new))


def test_the_network_works_in_scikit_learns_grid_search():
    x, table = problem()
    search = GridSearchCV(MODELS[2], {"learning_rate": [1e-6, 0.02]}, cv=2).fit(x, table["y"])
    assert search.best_params_ == {"learning_rate": 0.02}
    assert search.predict(x).shape == (120,)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize(
    "model", [PLS(), Forest(5), MultitaskMLP((8,), learning_rate=0.05, epochs=8)], ids=str
)
def test_scikit_learns_own_checks(model, classify):
    found = check_estimator(clone(model).set_params(classify=classify), on_fail=None)
    assert len(found) > 50
    assert [check["check_name"] for check in found if check["status"] == "failed"] == []


def test_sorted_classes_are_stratified_and_take_the_usual_scorers():
    x, table = problem()
    table = table.sort_values("kind")
    x, y = x[table.index], table["kind"].map({"a": 2, "b": 10, "c": 30}).to_numpy()
    model = Forest(10, classify=True)
    for scorer in ("accuracy", "f1_macro", "roc_auc_ovr"):
        assert cross_val_score(model, x, y, cv=3, scoring=scorer, error_score="raise").min() > 0.8
    assert log_loss(y, cross_val_predict(model, x, y, cv=3, method="predict_proba")) < 0.5
    assert model.fit(x, y).classes_.tolist() == [2, 10, 30]
    assert cross_val_score(PLS(3), x, table["flag"], scoring="roc_auc").min() > 0.9


def test_features_in_another_order_are_refused_after_saving_too(tmp_path):
    x, table = problem()
    x = pd.DataFrame(x, columns=list("abcd"))
    trilinea.save(PLS(2).fit(x, table), tmp_path / "model.nc")
    with pytest.raises(TrilineaError, match="same order"):
        trilinea.load(tmp_path / "model.nc").predict(x[list("dcba")])


def test_log_targets_even_out_relative_errors_and_do_not_explode():
    x = np.linspace(-1, 1, 200)[:, None]
    y = 10 ** (2 * x[:, 0])
    plain, logged = (
        clone(MODELS[2]).set_params(log_targets=log).fit(x, y) for log in (False, True)
    )
    errors = [np.median(np.abs(model.predict(x) / y - 1)) for model in (plain, logged)]
    assert errors[1] < 0.2 < errors[0]
    assert logged.predict([[30.0]]) < 1e5


def test_without_pytorch_training_says_how_to_install_it_and_predicting_works(monkeypatch):
    x, table = problem()
    fitted = clone(MODELS[2]).fit(x, table)
    monkeypatch.setattr(mlp, "find_spec", lambda name: None)
    assert fitted.score(x, table) > 0.8
    with pytest.raises(TrilineaError, match=r'pip install "\.\[mlp\]"'):
        MultitaskMLP().fit(x, table)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"device": "abacus"}, "cannot use the device"),
        ({"optimizer": "newton"}, "'adam' or 'sgd'"),
        ({"hidden_layer_sizes": (10**9,)}, "hidden layer"),
        ({"optimizer": "sgd", "learning_rate": 1e4, "epochs": 5}, "lower learning_rate"),
    ],
)
def test_bad_settings_of_the_network(settings, cause):
    with pytest.raises(TrilineaError, match=cause):
        MultitaskMLP(**settings).fit(*problem())


def test_stored_trees_predict_as_scikit_learns_forests_do():
    (x, table), (new, _) = problem(), problem(seed=1)
    theirs = RandomForestRegressor(7, random_state=0).fit(x, table["y"])
    trees = forest._as_arrays([tree.tree_ for tree in theirs.estimators_])
    ours = forest._votes(trees, new.astype(np.float32), None, None)
    np.testing.assert_allclose(ours[:, 0], theirs.predict(new))
    theirs = RandomForestClassifier(60, random_state=0).fit(x, table["kind"])
    assert (Forest(60).fit(x, table["kind"]).predict(new) == theirs.predict(new)).mean() > 0.95


def test_a_part_of_a_forest_is_the_smaller_forest():
    x, table = problem()
    x, y = x[:, :1], table["y"]  # with one feature, no split depends on the trees' own seeds
    part = Forest(12).fit(x, y).outputs(x, n_estimators=1, max_depth=2)
    np.testing.assert_allclose(part, Forest(1, max_depth=2).fit(x, y).outputs(x))
    assert len(np.unique(part)) == 4


def test_pls_equals_scikit_learns_and_at_full_rank_least_squares():
    x, table = problem()
    x, y = np.c_[x, x**2] + 5, table["y"].mask(table.index < 20)
    known = x[20:], y[20:]
    ours = PLS(6).fit(x, y).outputs(x, n_components=3)[:, 0]
    np.testing.assert_allclose(ours, PLSRegression(3, scale=False).fit(*known).predict(x))
    ours = PLS(50, scale=True).fit(x, y).predict(x)
    np.testing.assert_allclose(ours, LinearRegression().fit(*known).predict(x))
    cube = x.reshape(-1, 2, 4)
    theirs = trilinea.NPLS(3).fit(cube[20:], y[20:].values).predict(cube)
    np.testing.assert_allclose(PLS(3, multiway=True).fit(cube, y).predict(cube), theirs)
