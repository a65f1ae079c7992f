"""Sections to HTML."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from trilinea import __version__
from trilinea.report.blocks import Section


def render(title: str, subtitle: str, sections: Sequence[Section]) -> str:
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
