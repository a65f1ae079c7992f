"""The sample table that `trilinea init` offers for checking."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from trilinea.studies.folder import EEM_ROLES, SPECTRUM_ROLES, Findings, Folder
from trilinea.studies.pairing import pair
from trilinea.studies.settings import StudySettings


def propose_table(folder: str | PathLike[str], **settings: Any) -> tuple[pd.DataFrame, list[str]]:
    """A table of text with a row per sample, and sentences on what the user must settle."""
    chosen = StudySettings.parse(settings | {"exclude": []})
    found = Findings()
    pairing = pair(Folder(Path(folder), chosen.ignore, chosen.hints), chosen, found)
    table = pd.DataFrame({"sample": [entry.name for entry in pairing.entries]})
    for role in (*EEM_ROLES, *SPECTRUM_ROLES):
        files = [str(e.sources.get(role) or e.absent.get(role, "")) for e in pairing.entries]
        if any(files):
            table[f"{role.replace('_', ' ')} file"] = files
    for heading in ("dilution", "path length (cm)", "integration time (s)", "DOC (mg/L)"):
        table[heading] = ""
    return table.assign(**{"replicate group": ""}), found.problems + found.attention
