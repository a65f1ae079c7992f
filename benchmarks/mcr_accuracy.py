"""Curve resolution against published spectra and planted rate constants.

python benchmarks/mcr_accuracy.py
"""

import numpy as np
from harness import array

from trilinea import MCR
from trilinea.diagnostics.congruence import match_components, tucker_congruence
from trilinea.simulate.mixtures import RATES, simulate_reaction


def accuracy():
    def show(name, model, reference, channels=slice(None)):
        pair = reference[:, channels].T, model.spectra_[:, channels].T
        order = match_components([pair[0]], [pair[1]])
        congruence = np.diag(tucker_congruence(pair[0], pair[1][:, order])).round(4)
        trust = model.bands().table["trust"].to_numpy()[order].round(3)
        print(f"{name}: {model.lack_of_fit_:.3f} %, congruence {congruence}, trust {trust}")

    hplc, carbs, gcms, uvvis = map(array, ["als2004", "carbs", "gcms_coelution", "uvvis_kinetics"])
    for settings in [{}, {"concentrations": "unimodal"}, {"trilinear": True}]:
        show(f"als2004 {settings}", MCR(4, **settings).fit(hplc["x"]), hplc["s_ref"])
    show("carbs", MCR(3).fit(carbs["x"]), carbs["s_true"])
    for name, count, species in [("x1", 4, slice(3)), ("x2", 2, slice(3, 5))]:
        model = MCR(count, concentrations="unimodal").fit(gcms[name])
        show(f"gcms {name}", model, gcms["s_library"][species], gcms["mz"] >= 82)
    spectra = uvvis["x"][:, (uvvis["wavelength"] >= 300) & (uvvis["wavelength"] <= 500)]
    model = MCR(3, kinetics="A -> B -> C").fit(spectra, times=uvvis["time_s"] / 60)
    print(f"uvvis_kinetics: lack of fit {model.lack_of_fit_:.4f} %\n{model.rates_}")

    model = MCR(3, kinetics={"mechanism": "A -> B -> C", "per_run": True})
    tables = [model.fit(simulate_reaction(seed=seed).runs).rates_ for seed in range(40)]
    values, errors = (np.array([t[key] for t in tables]) for key in ("value", "standard_error"))
    misses = np.abs(values - np.ravel(RATES, "F"))
    print(f"40 simulations: constants within {(misses / values).max():.2%};", end=" ")
    print(f"{np.mean(misses < 1.96 * errors):.0%} within 1.96 standard errors")


if __name__ == "__main__":
    accuracy()
