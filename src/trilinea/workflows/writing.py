"""What the files of all workflows have in common."""

import json
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from trilinea import __version__
from trilinea.report import Section, write_report
from trilinea.workflows.registry import Digest
from trilinea.workflows.report_settings import ReportSettings

TASK = "Writing results"


def summary_sheet(digest: Digest, methods: str, **facts: str) -> pd.DataFrame:
    """The first sheet of a workbook."""
    parts = {
        "Verdict": [digest.headline],
        "Reason": digest.reasons,
        "Doubt": digest.doubts,
        "Attention": digest.attention,
        **{item: [text] for item, text in facts.items()},
        "Methods": [methods],
    }
    lines = [(item, text.replace("\n", " ")) for item, texts in parts.items() for text in texts]
    return pd.DataFrame(lines, columns=["item", "text"]).set_index("item")


def summary_of(digest: Digest) -> dict[str, Any]:
    """The first keys of summary.json."""
    texts = {key: getattr(digest, key) for key in ("reasons", "doubts", "attention")}
    return {"trilinea": __version__, "verdict": digest.headline} | texts


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table for JSON, as a list of rows. NaN and infinity become null."""
    return json.loads(table.reset_index().to_json(orient="records", double_precision=15))


def by_label(table: pd.DataFrame) -> dict[str, Any]:
    """The same, with each row under its label."""
    return json.loads(table.to_json(orient="index", double_precision=15))


def write_run_report(
    folder: Path, output: ReportSettings, subject: str, sections: Sequence[Section]
) -> None:
    """Write the report, and any figures for print, as a recipe's [output] says."""
    subtitle = f"{subject}, {date.today().isoformat()}"
    write_report(folder, output.title or "", subtitle, sections, output.figures)
