"""What was read, how the files were paired, and each EEM before and after."""

from typing import Any

import pandas as pd
import xarray as xr
from nicegui import ui

from trilinea.app import figures
from trilinea.app.screens import samples
from trilinea.app.widgets import View, across, down, empty
from trilinea.data.history import history, notes
from trilinea.data.metadata import FILE_COLUMNS, sample_table
from trilinea.data.replicates import find_replicates
from trilinea.errors import TrilineaError
from trilinea.report import Table
from trilinea.studies.entries import spoken
from trilinea.workflows.eem.findings import attention


def show(view: View) -> None:
    found = view.bench.found
    views = {"EEMs": lambda inner: samples.with_data(inner, _eems), "Pairing": _pairing}
    with across("fill"):
        with down("box side scroll"):
            view.part(lambda: (found.data and found.data.corrected, found.pairing), _summary)
            samples.exclusions(view)
        with down("box fill"):
            with across("level"):
                view.switch("data", views)
            view.switched("data", views)


def _summary(view: View, corrected: xr.Dataset | None, pairing: Any) -> None:
    ui.label("What was found").classes("heading")
    if corrected is None or (data := view.bench.found.data) is None:
        view.items([f"Files for {len(pairing[0])} samples."] if pairing else [])
        return
    study, table = data.study, sample_table(data.study)
    lines = [step["summary"] for step in history(study) if step["summary"]]
    for dim in ("excitation", "emission"):
        axis = study[dim].values
        lines.append(f"{dim.capitalize()}: {axis[0]:.0f} to {axis[-1]:.0f} nm, {len(axis)} points.")
    having = [
        f"{(table[column] != '').sum()} with {spoken(column.removesuffix('_file'))}"
        for column in FILE_COLUMNS[1:]
        if column in table
    ]
    lines += [f"Of {len(table)} samples, {', '.join(having)}."] * bool(having)
    with down("tight"):
        view.items([*lines, find_replicates(corrected).describe()])
    if matters := attention(data):
        ui.label("Needs attention").classes("heading")
        with down("tight"):
            view.items(matters, "attention")
    if small := [note["text"] for note in notes(corrected) if not note["attention"]]:
        with ui.expansion("Notes on the files").props("dense header-class='q-px-none heading'"):
            view.items(small)


def _eems(view: View) -> None:
    bench = view.bench

    def draw(study: xr.Dataset, corrected: xr.Dataset, name: str) -> list[figures.Figure]:
        after = corrected["eem"].sel(sample=name)
        return [
            figures.eem(study["eem"].sel(sample=name), "As read"),
            figures.eem(after, "Corrected", float(after.max())),
        ]

    with across("level"):
        samples.pager(view, lambda: samples.names(bench))
        ui.space()
        samples.exclude_controls(view, lambda: samples.both(bench)[2])
    with across("fill"):
        view.plots(lambda: samples.both(bench), draw)
    view.part(lambda: samples.both(bench)[1:], _quality, "across level tight wrap")


def _quality(view: View, _: xr.Dataset, name: str) -> None:
    assert view.bench.found.data is not None
    quality = view.bench.found.data.quality
    row = quality.reindex([name])
    flags = [flag for flag in row.pop("flags").fillna("").item().split("; ") if flag]
    for flag in flags or ["No quality flags"]:
        ui.label(flag).classes(f"tag {'bad' if flags else 'good'}")
    row = row.dropna(axis=1)
    for column, cell in zip(row, next(Table(row).rows())[1][1:], strict=True):
        unit = " %" * column.endswith("_percent")
        title = spoken(column.removesuffix("_percent")).capitalize()
        tag = ui.label(f"{title}: {cell}{unit}").classes("tag")
        tag.tooltip(quality.attrs["definitions"][column])


def _pairing(view: View) -> None:
    found = view.bench.found

    def build(inner: View, ready: bool) -> None:
        if ready:
            _table(inner)
        else:
            empty("There is no table of files: they are being read, or the study is one file.")

    view.part(lambda: (found.pairing is not None,), build, "down fill")


def _table(view: View) -> None:
    bench, table = view.bench, pd.DataFrame()
    # A column with nothing in it yet is in no log.
    added: list[str] = bench.places.setdefault("columns", [])

    def fill(pairing: tuple[pd.DataFrame, list[str]], _: int) -> None:
        nonlocal table
        new = pairing[0].reindex(columns=dict.fromkeys([*pairing[0], *added]), fill_value="")
        same_columns, table = list(new) == list(table), new
        # Headings are the user's text, which must not become the names of properties.
        rows = [{f"c{n}": cell for n, cell in enumerate(row)} for row in table.values.tolist()]
        if same_columns and grid.client.has_socket_connection:  # keeps the place in the table
            grid.run_grid_method("setGridOption", "rowData", rows)
            return
        files = bench.found.memory.files
        grid.options |= {
            "rowData": rows,
            "columnDefs": [_column(n, table[heading], files) for n, heading in enumerate(table)],
        }
        grid.update()

    def change(cell: dict[str, Any]) -> None:
        nonlocal table
        heading, table = table.columns[int(cell["colId"][1:])], table.copy()
        table.loc[table["sample"] == cell["data"]["c0"], heading] = cell.get("newValue") or ""
        bench.mend(table, heading)

    def add_column() -> None:
        if not (heading := name.value.strip()) or heading in table:
            raise TrilineaError("give the new column a heading of its own, such as site")
        added.append(heading)
        name.set_value("")

    with across("level"):
        ui.label(
            "Click a cell to choose another file, or to type a dilution or metadata. Changes go"
            " into a table beside the results; your own log stays as it is."
        ).classes("note fill")
        name = ui.input("New column").props("dense outlined")
        view.button("Add column", add_column)
    options = {
        "singleClickEdit": True,
        "stopEditingWhenCellsLoseFocus": True,
        "enterNavigatesVerticallyAfterEdit": True,
        "suppressScrollOnNewData": True,
        "suppressColumnVirtualisation": True,
        "autoSizeStrategy": {"type": "fitCellContents", "defaultMinWidth": 90},
        ":getRowId": "row => row.data.c0",
    }
    grid = ui.aggrid(options, theme="balham", auto_size_columns=False).classes("fill")
    grid.on("cellValueChanged", lambda event: view.act(change, event.args))
    view.watch(lambda: (bench.found.pairing, len(added)), fill)
    view.part(
        lambda: (bench.found.pairing and bench.found.pairing[1],),
        lambda inner, questions: inner.items(questions, "attention"),
        "down tight scroll questions",
    )


def _column(position: int, cells: pd.Series, files: list[str]) -> dict[str, Any]:
    column = {"field": f"c{position}", "headerName": cells.name, "cellDataType": "text"}
    if not position:
        return column | {"pinned": "left"}
    if str(cells.name).endswith(" file"):
        choices = ["", *sorted({*files, *cells} - {""}, key=str.casefold)]
        column |= {
            "cellEditor": "agSelectCellEditor",
            "cellEditorParams": {"values": choices, "valueListMaxHeight": 260},
            "cellClassRules": {":missing": "cell => !cell.value"},
        }
    return column | {"editable": True}
