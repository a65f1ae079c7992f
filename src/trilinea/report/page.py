"""Sections to HTML."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from trilinea import __version__
from trilinea.report.blocks import Fold, Picture, Section


def write_report(
    folder: Path,
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    figures: str | None = None,
    *,
    from_recipe: bool = True,
    refresh: float | None = None,
) -> None:
    """Write report.html and, if `figures` names a kind of file, each figure for print.

    With `refresh`, a browser reloads the page every so many seconds.
    """
    page = _render(
        title=title, subtitle=subtitle, sections=sections, from_recipe=from_recipe, refresh=refresh
    )
    (folder / "report.html").write_text(page, "utf-8")
    if figures:
        (folder / "figures").mkdir()
        for picture in _pictures(sections):
            (folder / "figures" / f"{picture.name}.{figures}").write_bytes(picture.encoded(figures))


def _pictures(blocks: Iterable[Any]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Section | Fold):
            yield from _pictures(block.blocks)


def _render(**contents: Any) -> str:
    """One page that needs no other file, and loads nothing."""
    environment = Environment(
        loader=PackageLoader("trilinea.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    template = environment.get_template("page.html")
    return template.render(**contents, version=__version__)
