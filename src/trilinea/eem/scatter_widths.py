"""Find how wide the scatter bands are.

The bands are cut, and a quick model is fitted to the rest and extended into them. A band reaches as
far as the residual, profiled against the distance from its line, stands above the residual beside
it. That is repeated until the bands settle.

The first-order bands start narrow and grow slowly. Tyrosine lies on the Raman line: a generous cut
would hide it from the model, and its peak would then pass for scatter.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy.ndimage import median_filter

from trilinea.eem.bands import Widths, distances, inside
from trilinea.eem.normalization import near_blanks, sample_scales
from trilinea.solvers.algebra import reconstruct
from trilinea.solvers.constraints import Constraint
from trilinea.solvers.cp import Engine
from trilinea.solvers.observations import Observations

# Emission this far below excitation is zero, so there is nothing there to profile.
_BELOW_RAYLEIGH = 20.0
_FIRST_CUT = {"rayleigh1": 12.0, "raman1": 5.0, "rayleigh2": 25.0, "raman2": 10.0}
_GROWTH = {"rayleigh1": 4.0, "raman1": 4.0, "rayleigh2": 15.0, "raman2": 15.0}
_MAX_ROUNDS = 8
_NARROWEST = {"rayleigh1": 8.0, "raman1": 5.0, "rayleigh2": 8.0, "raman2": 5.0}
_WIDEST = 40.0
_STANDS_OUT = 2.5
_ABOVE_PLATEAU = 1.5
_CAP = 10.0
_BACKGROUND_SPAN = 40.0
_NEGLIGIBLE = 1e-3  # of a sample's RMS
_MAX_SAMPLES = 250
_MAX_RANK = 6


def find_widths(
    eems: np.ndarray,
    emission: np.ndarray,
    excitation: np.ndarray,
    given: Mapping[str, tuple[float | None, float | None]],
) -> Widths:
    """The widths of the bands in `given`, with each None replaced by what the data show."""

    def settle(found: Widths) -> Widths:
        found = {**found, "rayleigh1": (_BELOW_RAYLEIGH, found["rayleigh1"][1])}
        return {
            band: (
                found[band][0] if below is None else below,
                found[band][1] if above is None else above,
            )
            for band, (below, above) in given.items()
        }

    widths = settle({band: (width, width) for band, width in _FIRST_CUT.items()})
    if not any(None in pair for pair in given.values()):
        return widths
    distance = distances(emission, excitation)
    eems = eems[:: math.ceil(len(eems) / _MAX_SAMPLES)]
    step = float(np.median(np.diff(emission)))
    for round_ in range(_MAX_ROUNDS):
        cut = np.logical_or.reduce([inside(distance[band], widths[band]) for band in widths])
        residual = _residual_map(eems, cut, distance["rayleigh1"])
        if np.isnan(residual[~cut]).all():
            break
        excess = residual / _background(residual, cut, step)
        nearest = np.argmin(np.abs(list(distance.values())), axis=0)
        found = {}
        for index, (band, offset) in enumerate(distance.items()):
            own = (nearest == index) & np.isfinite(excess)
            below, above = (_reach(side * offset[own], excess[own], step, band) for side in (-1, 1))
            most = np.add(widths.get(band, (0, 0)), _GROWTH[band])
            found[band] = (min(below, float(most[0])), min(above, float(most[1])))
        earlier, widths = widths, settle(found)
        if round_ and np.all(np.subtract([*widths.values()], [*earlier.values()]) <= 1):
            break
    return widths


def _residual_map(eems: np.ndarray, cut: np.ndarray, above_excitation: np.ndarray) -> np.ndarray:
    """Each cell's RMS residual over the normalised samples; NaN where the model cannot tell."""
    hidden = np.where(cut, np.nan, np.where(above_excitation < 0, 0.0, eems))
    usable = ~near_blanks(hidden)
    if not usable.any():
        return np.full(cut.shape, np.nan)
    hidden, eems = hidden[usable], eems[usable]
    scales = sample_scales(hidden)
    rank = min(_MAX_RANK, 2 + len(eems) // 2)
    engine = Engine(rank, [Constraint()] * 3, {}, tol=1e-6, max_sweeps=300)
    model = reconstruct(engine.fit(Observations(hidden, divisors=scales), 4, seed=0).factors)
    misfit = eems / scales[:, None, None] - model
    residual = sample_scales(misfit.reshape(len(eems), -1).T).reshape(cut.shape)

    # A wavelength with hardly a cell outside the bands has no loading to extend.
    seen = ~cut & (above_excitation > 0)
    supported = np.outer(seen.sum(axis=1) >= 2, seen.sum(axis=0) >= 2)
    measured = np.isfinite(eems).any(axis=0)
    return np.where(supported & measured & (above_excitation > 0), residual, np.nan)


def _background(residual: np.ndarray, cut: np.ndarray, step: float) -> np.ndarray:
    """The residual to expect without scatter, from either side of the bands in the same scan.

    One level for the whole EEM would not do: noise grows tenfold towards short excitation.
    """
    outside = ~cut & np.isfinite(residual)
    background = np.full(residual.shape, max(np.median(residual[outside]), _NEGLIGIBLE))
    window = max(3, round(_BACKGROUND_SPAN / step))
    for column in np.flatnonzero(outside.any(axis=0)):
        rows = np.flatnonzero(outside[:, column])
        running = median_filter(residual[rows, column], window, mode="reflect")
        local = np.interp(np.arange(len(residual)), rows, running)
        background[:, column] = np.maximum(background[:, column], local)
    return background


def _reach(offset: np.ndarray, excess: np.ndarray, step: float, band: str) -> float:
    """How far from the line, on the side of positive offsets, the residual stands out."""
    levels = {}
    for start in np.arange(0, _WIDEST):
        ring = excess[(offset >= start) & (offset < start + max(2, step / 2))]
        if ring.size:
            # Capped, as the model may run wild at one wavelength, where no scatter is to blame.
            levels[start] = np.sqrt(np.mean(np.minimum(ring, _CAP) ** 2))
    # Scatter fades with distance. A level that stays is the model's error in the band.
    plateau = np.quantile(list(levels.values()), 0.25) if levels else 0
    limit = np.clip(_ABOVE_PLATEAU * plateau, _STANDS_OUT, 0.6 * _CAP)
    reach = _NARROWEST[band]
    for start, level in levels.items():
        if level > limit:
            reach = max(reach, start + 2)
        elif start > reach:
            break
    return float(reach)
