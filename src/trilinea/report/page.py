"""Sections to HTML."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from trilinea import __version__
from trilinea.report.blocks import Fold, Picture, Section


def write_report(
    folder: Path, title: str, subtitle: str, sections: Sequence[Section], figures: str | None = None
) -> None:
    """Write report.html and, if `figures` names a kind of file, each figure for print."""
    (folder / "report.html").write_text(_render(title, subtitle, sections), "utf-8")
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


def _render(title: str, subtitle: str, sections: Sequence[Section]) -> str:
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
    return template.render(title=title, subtitle=subtitle, sections=sections, version=__version__)
