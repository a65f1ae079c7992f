"""The parts that screens are made of. Whatever comes from the user's files goes in as text."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import tomlkit
from nicegui import ui
from tomlkit.exceptions import TOMLKitError

from trilinea.app.figures import Figure
from trilinea.app.workbench import Workbench

Inputs = Callable[[], tuple[Any, ...]]

# As `settings.recipe_line` writes it.
_ADVICE = re.compile(r"under \[(\w+)\]:  (\w+) = (.+)$", re.MULTILINE)
_GROWING = ("data.exclude", "data.ignore", "data.relabel", "data.regrid")
_PLAIN = str | int | float | list | dict


def across(classes: str = "") -> ui.element:
    """A row."""
    return ui.element().classes(f"across {classes}")


def down(classes: str = "") -> ui.element:
    """A column."""
    return ui.element().classes(f"down {classes}")


def pair(name: str, value: str, meaning: str = "") -> None:
    """A name, and its value at the right."""
    with across("pair level"):
        ui.label(name)
        ui.label(value)
        if meaning:
            ui.tooltip(meaning).props("delay=400")


class View:
    """A part of the page that follows the workbench, and changes only where its inputs have."""

    def __init__(self, bench: Workbench, changed: Callable[[], None]) -> None:
        self.bench, self._changed = bench, changed
        self._watchers: list[Callable[[], None]] = []

    def update(self) -> None:
        """Bring everything up to date."""
        for watcher in self._watchers:
            watcher()

    def watch(self, inputs: Inputs, action: Callable[..., Any]) -> None:
        """Call `action` with the inputs, now and whenever one of them is another."""
        last: tuple[Any, ...] | None = None

        def watcher() -> None:
            nonlocal last
            now = inputs()
            if last is None or not all(map(_same, now, last)):
                last = now
                action(*now)

        self._watchers.append(watcher)
        watcher()

    def part(self, inputs: Inputs, build: Callable[..., Any], classes: str = "down") -> None:
        """A part that `build` makes anew, from a view of its own and the inputs."""
        container, inner = ui.element().classes(classes), View(self.bench, self._changed)

        def rebuild(*values: Any) -> None:
            inner._watchers.clear()
            with container.clear():
                build(inner, *values)
            container.set_visibility(bool(container.default_slot.children))

        self.watch(inputs, rebuild)
        self._watchers.append(inner.update)

    def plots(self, inputs: Inputs, draw: Callable[..., list[Figure]]) -> list[ui.plotly]:
        """Figures that are drawn again in place."""
        shown: list[ui.plotly] = []

        def redraw(*values: Any) -> None:
            figures = draw(*values)
            for element, figure in zip(shown, figures, strict=False):
                element.update_figure(figure)
            shown.extend(map(plot, figures[len(shown) :]))

        self.watch(inputs, redraw)
        return shown

    def act(self, action: Callable[..., Any], *arguments: Any) -> None:
        """Do what the user asked. An error goes on the page."""
        try:
            action(*arguments)
        except Exception as error:
            self.bench.report(error)
        self._changed()

    def go(self, **places: Any) -> None:
        """Show another screen, sample and so on."""
        self.act(self.bench.places.update, places)

    def button(self, text: str, action: Callable[[], Any], main: bool = False) -> ui.button:
        """A button; the `main` one stands out."""
        button = ui.button(text, on_click=lambda: self.act(action))
        return button.props("unelevated" if main else "outline")

    def control(self, element: Any, current: Callable[[], Any], change: Callable[..., Any]) -> Any:
        """Keep an input at the `current` value, and call `change` when the user gives another."""

        def changed(event: Any) -> None:
            if event.value != current():
                self.act(change, event.value)

        self.watch(lambda: (current(),), element.set_value)
        return element.on_value_change(changed)

    def number(self, label: str, current: Callable[[], Any], change: Callable[..., Any]) -> Any:
        """An input that waits for the typing to end."""
        element = ui.number(label or None).props("dense outlined debounce=450").classes("number")
        return self.control(element, current, change)

    def select(
        self, label: str, options: Any, current: Callable[[], Any], change: Callable[..., Any]
    ) -> Any:
        """A choice from a list, or from a dictionary's keys."""
        element = ui.select(options, label=label or None).props("dense outlined options-dense")
        return self.control(element, current, change)

    def switch(self, key: str, options: Mapping[str, Callable[["View"], Any]]) -> None:
        """Buttons that choose among the views of one screen; see `switched`."""
        toggle = ui.toggle(list(options)).props("unelevated no-caps")
        self.bench.places.setdefault(key, next(iter(options)))
        self.control(toggle, lambda: self.bench.places.get(key), lambda to: self.go(**{key: to}))

    def switched(self, key: str, options: Mapping[str, Callable[["View"], Any]]) -> None:
        """The view that `switch` chose."""
        self.part(
            lambda: (self.bench.places.get(key),),
            lambda view, name: options[name](view),
            "down fill",
        )

    def items(self, texts: Iterable[str], style: str = "") -> None:
        """A list, with a button for each line that an item advises for the recipe."""
        for text in texts:
            with down(f"item tight {style}"):
                self.message(text)

    def message(self, text: str) -> None:
        """Text in the command line's words, with its advice one click away."""
        for place, piece in enumerate(re.split(r"(under \[\w+\]:  .+)", text)):
            if piece.strip():
                ui.label(piece.strip("\n")).classes("code" if place % 2 else "words")
            if place % 2 and (advice := _ADVICE.match(piece)):
                with suppress(TOMLKitError), across():
                    value = tomlkit.value(advice[3]).unwrap()
                    follow = partial(self._follow, f"{advice[1]}.{advice[2]}", value)
                    self.button("Add to the recipe", follow).props(
                        "dense size=12px padding='0 8px'"
                    )

    def _follow(self, key: str, value: Any) -> None:
        if key in _GROWING:
            given = self.bench.opened.items(key)
            # A list of exclusions may be written as tables, which take no bare name.
            new = [{"samples": value}] if key == "data.exclude" else value
            value = given + [item for item in new if item not in given]
        self.bench.edit(f"set {key}", {key: value})


def plot(figure: Figure) -> ui.plotly:
    """A figure that fills the space it is given."""
    return ui.plotly(figure).classes("plot")


def empty(text: str) -> ui.element:
    """What a screen says while it has nothing to show."""
    with down("empty") as column:
        ui.label(text)
    return column


def _same(first: Any, second: Any) -> bool:
    return first is second or (
        isinstance(first, _PLAIN) and isinstance(second, _PLAIN) and first == second
    )
