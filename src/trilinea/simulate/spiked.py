"""Natural waters and wastewaters, each in aliquots that are spiked with three fluorescent drugs."""

import numpy as np
import xarray as xr

from trilinea.data.history import record
from trilinea.simulate.fluorophores import FLUOROPHORES, Fluorophore, spectra
from trilinea.simulate.study import measure
from trilinea.solvers.algebra import reconstruct

# Invented spectra, near where ciprofloxacin, naproxen and zolpidem fluoresce. The abundance is in
# Raman units per µg/L.
DRUGS = (
    Fluorophore("conc_cip", 418, 70, ((272, 24, 1.0), (324, 34, 0.4)), 0.03),
    Fluorophore("conc_nap", 356, 40, ((232, 20, 3.0), (268, 26, 1.0), (322, 24, 0.6)), 0.012),
    Fluorophore("conc_zol", 386, 62, ((243, 26, 1.0), (304, 42, 0.7)), 0.025),
)
_LEVELS = np.array([1, 5, 12.5, 25, 37.5, 50])  # µg/L
_OWN_SHARE = 0.25  # of the shape of a water's spectra
# The usual Fmax of each of `FLUOROPHORES`, in Raman units. Lake and river are much alike.
_MAKEUP = {
    "lake": (0.9, 0.7, 0.15, 0.35, 0.05, 0.8, 0.0, 0.12),
    "river": (1.05, 0.7, 0.15, 0.45, 0.05, 0.9, 0.0, 0.05),
    "influent": (1.1, 1.0, 2.0, 0.25, 1.5, 0.7, 0.9, 0.3),
    "effluent": (1.2, 1.1, 0.6, 0.3, 0.25, 0.8, 0.8, 0.15),
}


def simulate_spiked(
    n_waters: int = 8, n_aliquots: int = 6, *, noise: float = 0.02, seed: int = 0
) -> xr.Dataset:
    """A raw study with the columns source, water, spiked, conc_cip, conc_nap and conc_zol (µg/L).

    Each water's fluorophores differ a little from those of the others, and it quenches the drugs in
    proportion to its colour, so a model that has seen a water does better on it than on a new one.

    Parameters
    ----------
    n_waters : of each of four sources.
    n_aliquots : of each water. The first two are not spiked, and the rest get one to three drugs.
    noise : in Raman units.
    """
    rng = np.random.default_rng(seed)
    em, ex = np.arange(290, 561, 5.0), np.arange(245, 421, 5.0)
    drugs = [spectra(drug, em, ex, np.random.default_rng(0)) for drug in DRUGS]
    emitted, absorbed = map(np.column_stack, zip(*drugs, strict=True))
    common = _relatives(em, ex, rng)
    eems, colours, rows = [], [], []
    for source, usual in _MAKEUP.items():
        for number in range(1, n_waters + 1):
            amounts = np.array(usual) * rng.lognormal(0, 0.2) * rng.lognormal(0, 0.15, len(usual))
            pairs = zip(common, _relatives(em, ex, rng), strict=True)
            own = [(1 - _OWN_SHARE) * shared + _OWN_SHARE * other for shared, other in pairs]
            bottles = amounts * rng.lognormal(0, 0.01, (n_aliquots, len(usual)))
            present = rng.integers(1, 8, (n_aliquots, 1)) >> np.arange(len(DRUGS)) & 1
            added = (
                rng.choice(_LEVELS, present.shape) * present * (np.arange(n_aliquots) > 1)[:, None]
            )
            shining = added * [drug.abundance for drug in DRUGS] / (1 + 0.04 * amounts.sum())
            shining *= rng.lognormal(0, 0.02, added.shape)
            water = reconstruct([bottles, *own])
            eems.append(water + reconstruct([shining, emitted, absorbed]))
            colours.append(bottles.sum(axis=1))
            name = f"{source}{number:02}"
            rows += [(f"{name}-{n}", source, name, *doses) for n, doses in enumerate(added)]

    study, _ = measure(np.concatenate(eems), np.concatenate(colours), em, ex, noise, rng)
    samples, sources, waters, *doses = map(np.array, zip(*rows, strict=True))
    columns = {"source": sources, "water": waters}
    columns |= {drug.name: dose for drug, dose in zip(DRUGS, doses, strict=True)}
    columns["spiked"] = np.where(np.any(doses, axis=0), "yes", "no")
    study = study.assign_coords(
        {"sample": samples} | {k: ("sample", v) for k, v in columns.items()}
    )
    return record(study, "load", f"Simulated {len(rows)} EEMs.", seed=seed)


def _relatives(em: np.ndarray, ex: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Emission and excitation spectra, with a column for each fluorophore."""
    pairs = (spectra(fluorophore, em, ex, rng) for fluorophore in FLUOROPHORES)
    return [np.column_stack(side) for side in zip(*pairs, strict=True)]
