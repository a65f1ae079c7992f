"""What every workflow's [output] section says about its report."""

from typing import Literal

from trilinea.settings import Settings, setting

PictureKind = Literal["pdf", "svg", "png"]


class ReportSettings(Settings):
    """The report and the other files."""

    title: str | None = setting(
        None, "The report's title. Default: the name of the data's folder or file.", "Spring survey"
    )
    figures: PictureKind | None = setting(
        None, 'Also write each figure for print, as "pdf", "svg" or "png".', "pdf"
    )
