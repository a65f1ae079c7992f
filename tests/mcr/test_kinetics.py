import numpy as np
import pytest
from scipy.optimize import curve_fit

from trilinea import MCR, TrilineaError, TrilineaWarning
from trilinea.mcr import Mechanism
from trilinea.simulate.mixtures import RATES, simulate_reaction

pytestmark = pytest.mark.filterwarnings("error::trilinea.TrilineaWarning")
CHAIN = "A -> B -> C"
TIMES = np.linspace(0, 40, 101)


def test_a_mechanism_is_parsed():
    mechanism = Mechanism.parse("A + B -> C; 2 C <=> D\n D → E_1 + E_1")
    assert mechanism.species == ["A", "B", "C", "D", "E_1"]
    assert list(mechanism.reactions.values()) == [
        "A + B -> C",
        "2 C -> D",
        "D -> 2 C",
        "D -> 2 E_1",
    ]
    assert mechanism.changes[1].tolist() == [0, 0, -2, 1, 0]


@pytest.mark.parametrize(
    "text", ["", "A", "A ->", "A + -> B", "A -> A", "A -> B; A -> B", "print('x') -> B", "A -> B.c"]
)
def test_other_text_is_refused(text):
    with pytest.raises(TrilineaError, match="step"):
        Mechanism.parse(text)


@pytest.mark.parametrize(
    ("text", "rates", "initial", "first"),
    [
        ("2 A -> B", [0.3], [2, 0], lambda t: 2 / (1 + 1.2 * t)),
        ("A + B -> C", [0.3], [1, 2, 0], lambda t: 1 / (2 * np.exp(0.3 * t) - 1)),
        ("A <=> B", [3e4, 1e4], [1, 0], lambda t: 0.25 + 0.75 * np.exp(-4e4 * t)),
    ],
)
def test_integration_matches_closed_forms(text, rates, initial, first):
    times = np.array([3.0, 0, 1e-5, 20, 3])
    found = Mechanism.parse(text).integrate(np.array(rates), np.array(initial), times)
    np.testing.assert_allclose(found[:, 0], first(times), rtol=1e-6)


@pytest.mark.parametrize("noise", [0, 0.005])
def test_consecutive_reactions_alone_and_augmented(noise, likeness):
    truth = simulate_reaction(noise=noise)
    tolerance = 0.02 if noise else 1e-5
    model = MCR(3, kinetics={"mechanism": CHAIN, "per_run": True}).fit(truth.runs)
    np.testing.assert_allclose(model.rates_["value"], np.ravel(RATES, "F"), rtol=tolerance)
    np.testing.assert_allclose(model.spectra_, truth.spectra, atol=tolerance)
    for run, rates in zip(truth.runs, RATES, strict=True):
        alone = MCR(3, kinetics=CHAIN).fit(run)
        np.testing.assert_allclose(alone.rates_["value"], rates, rtol=tolerance)
    for runs, lowest in [(truth.runs, 0.98), *((run, 0.9) for run in truth.runs)]:
        soft = MCR(3, closure=1, concentrations="unimodal").fit(runs)
        assert likeness(truth.spectra, soft.spectra_).min() > lowest


def test_standard_errors_match_a_fit_of_all_parameters_at_once(reaction):
    data = reaction.runs[1].values[:, 20:140:30]
    weights = np.random.default_rng(0).uniform(0.5, 2, data.shape)
    model = MCR(3, kinetics=CHAIN, spectra=None, n_starts=2, tol=1e-10)
    with pytest.warns(TrilineaWarning, match="Swapping k1 and k2"):
        model.fit(data, times=TIMES, weights=weights)

    def surface(times, first, second, *spectra):
        a = np.exp(-first * times)
        b = first / (second - first) * (a - np.exp(-second * times))
        return (np.column_stack([a, b, 1 - a - b]) @ np.reshape(spectra, (3, -1))).ravel()

    start = [0.3, 0.08, *reaction.spectra[:, 20:140:30].ravel()]
    values, covariance = curve_fit(surface, TIMES, data.ravel(), start, weights.ravel() ** -0.5)
    np.testing.assert_allclose(model.rates_["value"], values[:2], rtol=1e-5)
    errors = np.sqrt(np.diag(covariance))[:2]
    np.testing.assert_allclose(model.rates_["standard_error"], errors, rtol=1e-3)


def test_a_slow_first_step_is_flagged_unless_a_spectrum_settles_it():
    truth = simulate_reaction([(0.08, 0.3)])
    with pytest.warns(TrilineaWarning, match="Swapping k1 and k2"):
        MCR(3, kinetics=CHAIN).fit(truth.runs)
    with pytest.warns(TrilineaWarning, match="Swapping"):
        guessed = MCR(3, kinetics={"mechanism": CHAIN, "guess": {"k1": 0.1, "k2": 0.4}}).fit(
            truth.runs
        )
    known = MCR(3, kinetics=CHAIN, known_spectra={"B": truth.spectra[1]}).fit(truth.runs)
    for model in (guessed, known):
        np.testing.assert_allclose(model.rates_["value"], [0.08, 0.3], rtol=0.02)


def test_shared_fixed_and_per_run_constants_with_gaps():
    truth = simulate_reaction([(0.2, 0.05), (0.4, 0.05)])
    runs = [run.where(np.random.default_rng(0).random(run.shape) > 0.2) for run in truth.runs]
    runs[1] = runs[1][::2]
    for more in ({}, {"fixed": {"k2": 0.05}}):
        rates = MCR(3, kinetics={"mechanism": CHAIN, "per_run": "k1", **more}).fit(runs).rates_
        assert rates["run"].tolist() == ["run 1", "run 2", "all"]
        np.testing.assert_allclose(rates["value"], [0.2, 0.4, 0.05], rtol=0.01)
    assert rates.loc["k2", "standard_error"] == 0


def test_a_second_order_step_with_a_silent_reagent(reaction):
    text, initial = "A + B -> C; C -> D", np.array([[1e-3, 2e-3, 0, 0], [1e-3, 5e-3, 0, 0]])
    paths = Mechanism.parse(text).integrate(np.array([150, 0.07]), initial, TIMES)
    runs = np.random.default_rng(0).normal(paths[..., [0, 2, 3]] @ reaction.spectra * 1e3, 0.005)
    kinetics = {"mechanism": text, "initial": {"A": 1e-3, "B": [2e-3, 5e-3]}, "silent": "B"}
    model = MCR(3, kinetics=kinetics).fit(runs, times=TIMES)
    assert model.names_ == ["A", "C", "D"]
    np.testing.assert_allclose(model.rates_["value"], [150, 0.07], rtol=0.01)


def test_an_interferent_does_not_bias_the_constants(reaction):
    bump = np.outer(np.exp(-(((TIMES - 15) / 6) ** 2)), np.exp(-(np.linspace(-2, 4, 151) ** 2)))
    run = reaction.runs[1] + 0.4 * bump
    with pytest.warns(TrilineaWarning, match="do not fit"):
        biased = MCR(3, kinetics=CHAIN).fit(run).rates_
    model = MCR(4, kinetics=CHAIN).fit(run)
    assert np.abs(biased["value"] / [*RATES[1]] - 1).max() > 0.05
    np.testing.assert_allclose(model.rates_["value"], RATES[1], rtol=0.02)
    assert (np.abs(model.rates_["value"] - [*RATES[1]]) < 4 * model.rates_["standard_error"]).all()


def test_constants_that_the_data_cannot_give_are_flagged(reaction):
    a = np.exp(-0.2 * TIMES)
    data = np.random.default_rng(0).normal(
        np.column_stack([a, 1 - a]) @ reaction.spectra[:2], 0.005
    )
    with pytest.warns(TrilineaWarning, match="do not determine k1, k2"):
        MCR(2, kinetics="A <=> B", spectra=None).fit(data, times=TIMES)


@pytest.mark.parametrize(
    ("kinetics", "times", "message"),
    [
        (CHAIN, None, "needs the time"),
        (CHAIN, TIMES + 1e9, "moment of mixing"),
        ("A -> B -> C -> D", TIMES, "n_components is 3"),
        ("A + B -> C", TIMES, "needs the initial"),
        ({"mechanism": "A + B -> C", "initial": {"A": 1}}, TIMES, "B, C can never"),
        ({"mechanism": CHAIN, "initial": {"X": 1}}, TIMES, "no species 'X'"),
        ({"mechanism": CHAIN, "initial": {"A": [1, 2]}}, TIMES, "one per run"),
        ({"mechanism": CHAIN, "guess": {"k3": 1}}, TIMES, "no rate constant 'k3'"),
        ({"mechanism": CHAIN, "perrun": True}, TIMES, "did you mean per_run"),
    ],
)
def test_bad_kinetics(kinetics, times, message, reaction):
    with pytest.raises(TrilineaError, match=message):
        MCR(3, kinetics=kinetics).fit(reaction.runs[0].values, times=times)
