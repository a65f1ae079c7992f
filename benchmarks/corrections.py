"""`correct`, `indices` and `quality`. The peer is eempy, if `pip install eem-python` was run."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import xarray as xr
from harness import Row, ours, theirs

from trilinea.eem import correct, indices, quality

EMISSION = np.linspace(245, 617, 125)
EXCITATION = np.linspace(240, 480, 121)
WAVELENGTH = np.arange(230.0, 801)
BANDS = ("rayleigh1", "raman1", "rayleigh2", "raman2")
FIXED_WIDTHS = {band: {"below": 12, "above": 12} for band in BANDS}


def bell(offset, width):
    return np.exp(-0.5 * (offset / width) ** 2)


def simulate(count):
    """A raw study in triplicates, with a blank for every twenty samples."""
    rng = np.random.default_rng(0)
    em, ex = EMISSION[:, None], EXCITATION
    water = 5000 * bell(em - ex, 3) + 800 * bell(em - 1 / (1 / ex - 3382e-7), 4)
    peaks = [(275, 340), (320, 420), (360, 470)]
    shapes = [bell(em - top, 35) * bell(ex - at, 30) * (em > ex) for at, top in peaks]
    eems = np.tensordot(rng.uniform(200, 2000, (count, 3)), shapes, 1)
    for eem in eems:
        eem += water + rng.normal(0, 5, water.shape)
    blanks = water + rng.normal(0, 5, (count // 20 + 1, *water.shape))
    absorbance = rng.uniform(0.02, 0.3, (count, 1)) * np.exp(-0.017 * (WAVELENGTH - 254))
    return xr.Dataset(
        {
            "eem": (("sample", "emission", "excitation"), eems),
            "blank": (("blank_scan", "emission", "excitation"), blanks),
            "absorbance": (("sample", "wavelength"), absorbance),
        },
        {
            "sample": np.arange(count).astype(str),
            "emission": EMISSION,
            "excitation": EXCITATION,
            "wavelength": WAVELENGTH,
            "blank_scan": np.arange(len(blanks)).astype(str),
            "blank_id": ("sample", (np.arange(count) // 20).astype(str)),
            "replicate_set": ("sample", np.arange(count) // 3),
        },
    )


def correct_with_eempy(study):
    """Inner filter, blank, Raman units and scatter left missing. eempy cuts three bands of four."""
    from eempy.eem_processing import EEMDataset

    # eempy holds excitation first, in descending order.
    eems, blanks = (study[name].values.swapaxes(1, 2)[:, ::-1] for name in ("eem", "blank"))
    blanks = blanks[study["blank_id"].values.astype(int)]
    data = EEMDataset(eems, EXCITATION, EMISSION)
    data.ife_correction(study["absorbance"].values[:, ::-1], WAVELENGTH)
    data.eem_stack -= blanks
    # Its own Raman normalisation from a blank fails on this grid in version 1.5.1.
    scans = blanks[:, list(EXCITATION[::-1]).index(350), (EMISSION > 378) & (EMISSION < 424)]
    data.eem_stack /= scans.sum(axis=1)[:, None, None]
    data.raman_scattering_removal(24, "nan")
    data.rayleigh_scattering_removal(24, 24, interpolation_method_o2="nan")
    return data


def measure():
    for count, repeats in [(30, 3), (1000, 1)]:
        study, size = simulate(count), f"{count:,} EEMs of 125 × 121"
        given = ours(partial(correct, study, scatter=FIXED_WIDTHS), repeats)
        peer = theirs(partial(correct_with_eempy, study), 3) if find_spec("eempy") else None
        yield Row(f"`correct`, {size}, scatter widths given", given, "eempy", peer)
        yield Row("The same, widths from the data", ours(partial(correct, study), repeats))
        yield Row("`indices` of those", ours(partial(indices, given.result), repeats))
        yield Row("`quality` of those", ours(partial(quality, given.result), repeats))
