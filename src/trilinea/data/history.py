"""What was done to a dataset, what was noticed, and which samples were left out.

Each is a text attribute with one JSON record per line, so it survives netCDF and stays readable.
"""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from trilinea.data.memory import selected

Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


def history(data: xr.Dataset | xr.DataArray) -> list[dict[str, Any]]:
    """Each step in order: its name under "step", a sentence under "summary", and its settings."""
    return _read(data, "history")


def notes(data: xr.Dataset | xr.DataArray) -> list[dict[str, Any]]:
    """What was mended or noticed, under "text"; "attention" marks what the user should read."""
    return _read(data, "notes")


def left_out(data: xr.Dataset | xr.DataArray) -> list[dict[str, Any]]:
    """Samples that are no longer there, with "sample", "reason" and whether the user "asked"."""
    return _read(data, "left_out")


def step_record(data: xr.Dataset | xr.DataArray, step: str) -> dict[str, Any] | None:
    """The latest record of `step`, or None if it has not been done."""
    return next((record for record in reversed(history(data)) if record["step"] == step), None)


def record(data: Labelled, step: str, summary: str, **settings: Any) -> Labelled:
    """`data` with one more step in its history."""
    return _append(data, "history", [{"step": step, "summary": summary, **settings}])


def note(data: Labelled, *texts: str, attention: bool = False) -> Labelled:
    """`data` with more notes."""
    known = {item["text"] for item in notes(data)}
    new = [
        {"text": text, "attention": attention} for text in dict.fromkeys(texts) if text not in known
    ]
    return _append(data, "notes", new)


def leave_out(data: xr.Dataset, reasons: Mapping[str, str], asked: bool = False) -> xr.Dataset:
    """`data` without the samples that are keys of `reasons`, which need not be in it."""
    gone = np.array([name in reasons for name in data["sample"].values.tolist()])
    kept = selected(data, sample=~gone) if gone.any() else data
    records = [{"sample": name, "reason": why, "asked": asked} for name, why in reasons.items()]
    return _append(kept, "left_out", records)


def _read(data: xr.Dataset | xr.DataArray, attribute: str) -> list[dict[str, Any]]:
    # Other tools write free text into "history".
    lines = str(data.attrs.get(attribute, "")).split("\n")
    return [json.loads(line) for line in lines if line.startswith('{"')]


def _append(data: Labelled, attribute: str, records: list[dict[str, Any]]) -> Labelled:
    lines: list[str] = [data.attrs.get(attribute, "")]
    lines += [json.dumps(item, ensure_ascii=False, default=_plain) for item in records]
    return data.assign_attrs({attribute: "\n".join(filter(None, lines))}) if records else data


def _plain(value: Any) -> Any:
    """Settings may hold arrays, ranges and paths."""
    if isinstance(value, np.ndarray | np.generic | range):
        return np.asarray(value).tolist()
    return str(value)
