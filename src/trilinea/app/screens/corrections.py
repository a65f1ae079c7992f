"""The crop and the scatter bands, with their effect on one sample."""

import math
from functools import partial
from typing import Any

import xarray as xr
from nicegui import ui

from trilinea.app import figures
from trilinea.app.screens import samples
from trilinea.app.widgets import View, across, down
from trilinea.app.workbench import Workbench
from trilinea.data.history import history, step_record
from trilinea.eem.bands import BANDS, TITLES

_FILLS = {"missing": "Cut out", "interpolate": "Interpolate", "keep": "Keep"}
_SWITCHES = {
    "blank": "Subtract the blank",
    "inner_filter": "Inner filter",
    "spikes": "Remove spikes",
    "zero_negatives": "Zero negatives",
}


def show(view: View) -> None:
    samples.with_data(view, _screen)


def _screen(view: View) -> None:
    bench = view.bench
    with across("fill"):
        with down("box side scroll").style("width: 410px; gap: 7px"):
            _crop(view)
            _scatter(view)
            ui.label("Other steps").classes("heading")
            with ui.element().classes("panels").style("grid-template-columns: 1fr 1fr; gap: 6px"):
                for key, title in _SWITCHES.items():
                    view.control(
                        ui.checkbox(title).props("dense"),
                        partial(lambda key: getattr(bench.recipe.correct, key), key),
                        partial(_set, bench, key),
                    )
            ui.label("What was done").classes("heading")
            view.part(
                lambda: (samples.corrected(bench),),
                lambda inner, data: inner.items(
                    filter(None, (s["summary"] for s in history(data)))
                ),
                "down tight",
            )
        with down("box fill"):
            with across("level"):
                samples.pager(view, lambda: samples.names(bench))
                ui.space()
                ui.label(
                    "The orange box is kept, and white lines edge the bands.\n"
                    "Click a map to see the spectrum at that excitation."
                ).classes("note words")
            with across("fill").style("flex-grow: 5"):
                for plot in view.plots(lambda: samples.both(bench), _maps):
                    plot.on(
                        "plotly_click",
                        lambda event: view.go(excitation=float(event.args)),
                        js_handler="event => emit(event.points[0].x)",
                    )
            with across("fill").style("flex-grow: 2"):
                view.plots(
                    lambda: (*samples.both(bench)[1:], bench.places.get("excitation", 275)),
                    lambda data, name, at: [figures.cut(data["eem"].sel(sample=name), at)],
                )


def _bands(corrected: xr.Dataset) -> dict[str, Any]:
    return (step_record(corrected, "scatter") or {}).get("bands", {})


def _maps(study: xr.Dataset, corrected: xr.Dataset, name: str) -> list[figures.Figure]:
    before, after = figures.before_and_after(study, corrected, name)
    figures.draw_cuts(before, study, corrected, _bands(corrected))
    return [before, after]


def _set(bench: Workbench, key: str, value: Any) -> None:
    bench.edit(f"change {key.replace('_', ' ').replace('.', ' ')}", {f"correct.{key}": value})


def _crop(view: View) -> None:
    bench = view.bench
    ui.label("Wavelengths to keep (nm)").classes("heading")

    def whole(dim: str) -> list[float]:
        axis = samples.both(bench)[0].indexes[dim]
        return [math.floor(axis[0]), math.ceil(axis[-1])]

    def limits(dim: str) -> list[float]:
        return [v if v % 1 else int(v) for v in getattr(bench.recipe.correct, dim) or whole(dim)]

    def move(dim: str, end: int, value: float) -> None:
        both = limits(dim)
        both[end] = value
        _set(bench, dim, None if both == whole(dim) else both)

    for dim in ("excitation", "emission"):
        with across("level"):
            ui.label(dim.capitalize()).classes("fill")
            for end, word in enumerate(("from", "to")):
                now = partial(lambda dim, end: limits(dim)[end], dim, end)
                field = view.number(word, now, partial(move, dim, end)).style("width: 124px")
                field.props(f"step=5 aria-label='{dim.capitalize()} {word}'")


def _scatter(view: View) -> None:
    bench = view.bench
    if step_record(samples.both(bench)[0], "scatter"):
        ui.label("Scatter was cut out of these EEMs before they were saved.").classes("note")
        return

    def value(band: str, key: str) -> Any:
        """As the recipe gives it, or else as it was found from the data."""
        if (scatter := bench.recipe.correct.scatter) is None:
            return "keep" if key == "fill" else None
        given = getattr(getattr(scatter, band), key)
        return _bands(samples.corrected(bench)).get(band, {}).get(key) if given is None else given

    def change(band: str, key: str, new: Any) -> None:
        if bench.recipe.correct.scatter is None:
            kept = {name: {"fill": "keep"} for name in BANDS}
            _set(bench, "scatter", kept | {band: kept[band] | {key: new}})
        else:
            _set(bench, f"scatter.{band}.{key}", new)

    with across("level"):
        ui.label("Scatter bands (nm from each line)").classes("heading fill")
        reset = view.small_button("Automatic", partial(_set, bench, "scatter", None))
        reset.tooltip("Find all widths from the data")
        view.watch(lambda: ("scatter" in bench.recipe.correct.model_fields_set,), reset.set_enabled)
    with ui.element().classes("bands"):
        for band in BANDS:
            title = TITLES[band][0].upper() + TITLES[band][1:]
            ui.label(title).style("font-size: 13px")
            for side in ("below", "above"):
                field = view.number(side, partial(value, band, side), partial(change, band, side))
                field.props(f"min=0 aria-label='{title} {side}'")
            view.select("", _FILLS, partial(value, band, "fill"), partial(change, band, "fill"))
