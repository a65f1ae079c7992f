"""One wavelength grid for all of a study's files."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from trilinea.data.axes import interpolate, locate, tolerance
from trilinea.settings import listing, recipe_line
from trilinea.studies.folder import Findings, Source
from trilinea.studies.settings import StudySettings

_DIMS = ("emission", "excitation")


def common_axis(axes: Sequence[np.ndarray]) -> np.ndarray:
    """The axis that most files have, give or take rounding; among equals, the longest."""
    counts = Counter(np.asarray(axis, float).tobytes() for axis in axes)
    distinct = [(np.frombuffer(key), count) for key, count in counts.most_common(50)]

    def support(candidate: tuple[np.ndarray, int]) -> tuple[int, int, int]:
        axis, count = candidate
        return sum(n for other, n in distinct if _same(axis, other)), len(axis), count

    return max(distinct, key=support)[0].copy()


def _same(axis: np.ndarray, other: np.ndarray) -> bool:
    return len(axis) == len(other) and bool(np.abs(axis - other).max() <= tolerance(axis))


def _describe(dim: str, axis: np.ndarray) -> str:
    return f"{dim} {axis[0]:g} to {axis[-1]:g} nm in {len(axis)} points"


class Grid:
    """The wavelengths of most samples. A file on others is refused unless the recipe settles it."""

    def __init__(self, eems: Mapping[Source, xr.DataArray], settings: StudySettings) -> None:
        self._settings = settings
        settled = [*settings.relabel, *settings.regrid]
        voters = [eem for source, eem in eems.items() if not source.matches(settled)] or list(
            eems.values()
        )
        self.axes = {
            dim: common_axis([eem.indexes[dim].to_numpy() for eem in voters]) for dim in _DIMS
        }
        self._mended: dict[str, list[Source]] = defaultdict(list)
        self._refused: dict[Source, tuple[str, bool]] = {}

    def conform(self, source: Source, eem: xr.DataArray) -> np.ndarray:
        """The values of `eem` on this grid."""
        values = eem.to_numpy()
        relabel, regrid = (
            source.matches(self._settings.relabel),
            source.matches(self._settings.regrid),
        )
        for position, (dim, wanted) in enumerate(self.axes.items()):
            own = eem.indexes[dim].to_numpy()
            if np.array_equal(own, wanted):
                continue
            if ((found := locate(wanted, own)) >= 0).all():
                values = values.take(found, position)
                self._mended[_ROUNDED if len(own) == len(wanted) else _WIDER].append(source)
            elif relabel and len(own) == len(wanted):
                self._mended[_RELABELLED].append(source)
            else:
                values = interpolate(values, own, wanted, position)
                if regrid:
                    self._mended[_REGRIDDED].append(source)
                else:
                    cause = f"has {_describe(dim, own)}, but the study has {_describe(dim, wanted)}"
                    self._refused[source] = (
                        cause,
                        eem.shape == tuple(map(len, self.axes.values())),
                    )
        return values

    def report(self, found: Findings) -> None:
        """Add what `conform` mended and refused to the findings."""
        for sentence, sources in self._mended.items():
            target = found.attention if sentence == _WIDER else found.notes
            target.append(f"{sentence}: {listing(dict.fromkeys(sources))}.")
        if not self._refused:
            return
        lines = [f"{source}: {cause}" for source, (cause, _) in self._refused.items()]
        names = [str(source) for source in self._refused]
        if same_size := [str(source) for source, (_, fits) in self._refused.items() if fits]:
            lines.append(
                f"If only the labels are wrong, add {recipe_line('data', 'relabel', same_size)}"
            )
        lines.append(
            f"If measured at those wavelengths, add {recipe_line('data', 'regrid', names)}"
        )
        lines.append(f"To do without, add {recipe_line('data', 'ignore', names)}")
        found.problems.append("\n".join(["Some files are not on the study's wavelengths.", *lines]))


_ROUNDED = "Wavelengths within rounding of the study's were taken as the same"
_WIDER = "Measured at more wavelengths than most samples, and cut down to theirs"
_RELABELLED = "Given the study's wavelength labels, as the recipe asks"
_REGRIDDED = "Interpolated to the study's wavelengths, as the recipe asks"


def stack_spectra(spectra: Sequence[xr.DataArray | None]) -> tuple[np.ndarray, np.ndarray]:
    """Spectra as rows on the commonest axis, extended to cover them all; NaN for a None."""
    present = {
        id(s): (s.indexes["wavelength"].to_numpy(), s.to_numpy()) for s in spectra if s is not None
    }
    axes = [own for own, _ in present.values()]
    axis = common_axis(axes)
    lowest, highest = min(axes, key=lambda own: own[0]), max(axes, key=lambda own: own[-1])
    slack = tolerance(axis)
    axis = np.concatenate(
        [lowest[lowest < axis[0] - slack], axis, highest[highest > axis[-1] + slack]]
    )
    rows = {id(None): np.full(len(axis), np.nan)}
    for key, (own, values) in present.items():
        known = np.isfinite(values)
        rows[key] = interpolate(values[known], own[known], axis) if known.any() else rows[id(None)]
    return axis, np.array([rows[id(spectrum)] for spectrum in spectra])


def zero_padding(eems: np.ndarray) -> np.ndarray:
    """By sample and emission: rows at either end that someone filled with zeros.

    Labs pad a shorter scan to fit it beside the others. Taken as data, those rows would turn
    negative when the blank is subtracted.
    """
    zeros = np.array(
        [(eem == 0).sum(axis=1) / np.maximum((eem == eem).sum(axis=1), 1) for eem in eems]
    )
    empty = np.array([np.isnan(eem).all(axis=1) for eem in eems])
    suspect = (
        (zeros >= 0.9) & (zeros > np.median(zeros, axis=0)) & (np.median(zeros, axis=0) < 0.9)
    ) | empty
    from_start = np.logical_and.accumulate(suspect, axis=1)
    from_end = np.logical_and.accumulate(suspect[:, ::-1], axis=1)[:, ::-1]
    return (from_start | from_end) & ~empty & ~from_start[:, -1:]
