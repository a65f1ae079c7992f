"""The recipe as text, for every setting that has no control of its own."""

from typing import Any

from nicegui import ui

from trilinea.app.widgets import View, across, down
from trilinea.errors import ReadError
from trilinea.workflows.recipe_file import recipe_text


def show(view: View) -> None:
    bench, project = view.bench, view.bench.opened

    def save() -> None:
        project.rewrite("edit the recipe", editor.value)
        bench.refresh()

    def saved() -> str:
        try:
            return project.text
        except ReadError:  # which the page already says
            return ""

    with across("fill"):
        with down("box fill"):
            with across("level"):
                ui.label("The recipe").classes("heading")
                state = ui.label().classes("note fill")
                view.button("Read the files again", bench.refresh)
                view.button("Save", save, main=True)
            editor = ui.textarea().props("outlined spellcheck=false aria-label=Recipe")
            editor.classes("code editor fill")
            editor.on("blur", lambda: view.act(save) if editor.value != saved() else None)
            view.watch(lambda: (saved(),), editor.set_value)
            view.watch(
                lambda: ("Saved." if editor.value == saved() else "Not saved yet.",), state.set_text
            )
        view.part(lambda: (bench.recipe,), _reference, "down box fill")


def _reference(view: View, recipe: Any) -> None:
    if recipe is not None:
        ui.label("Every setting, to copy from").classes("heading")
        lines = recipe_text(recipe, resolved=False).partition("\n")[2]
        ui.label(lines).classes("code note fill scroll")
