"""Tell samples from blanks, absorbance, Raman scans and correction factors, and name them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from trilinea import parallel
from trilinea.errors import ReadError
from trilinea.studies.aqualog import aqualog_items
from trilinea.studies.entries import Entry, Item, Source
from trilinea.studies.folder import Folder
from trilinea.studies.names import (
    RUN_NUMBER,
    TIME_STAMP,
    fold,
    measurement_of,
    role_of_folder,
    stem,
    words,
)

_BLANK = re.compile(r"\b(blank|blk)\b|^(mq|milli ?q|nano|di)[\d ]*$")
# Controls that are analysed like samples, and samples that say what was done to them.
_NO_BLANK = re.compile(
    r"\b(field|trip|travel|filter|procedur\w*|method|equipment|extraction|minus) (blank|blk)\b"
    r"|\b(blank|blk) (sub|corr|removed)"
)
_SPECTRA = {
    "raman": re.compile("raman"),
    "emission_correction": re.compile(r"^(em(ission)?|m) ?corr"),
    "excitation_correction": re.compile(r"^(ex(citation)?|x) ?corr"),
}
_NAMELESS = {"eem", "fdom", "sample"}


def classify(folder: Folder, files: Sequence[PurePosixPath]) -> tuple[list[Item], list[ReadError]]:
    """Each measurement among `files`, and the files that cannot be read.

    Only its contents tell an EEM from a spectrum, unless an Aqualog has named the file.
    """
    named = aqualog_items(files)
    items, unreadable = [], []
    for done, path in enumerate(files, 1):
        if path in named:
            items.append(named[path])
            continue
        try:
            for label, measurement in folder.guess(path).items():
                name = label or stem(path)
                role = _role(path, name, measurement.is_eem, measurement.attrs.get("kind"))
                items.append(Item(Source(path, label), role, name))
        except ReadError as error:
            unreadable.append(error)
        parallel.announce("Reading files", done, len(files))
    used = [item for item in items if item.role != "derived" and item.source not in folder.ignored]
    return used, unreadable


def _role(path: PurePosixPath, name: str, is_eem: bool, kind: str | None) -> str:
    text, sorted_as = " ".join(words(name)), role_of_folder(path)
    if is_eem:
        blank = sorted_as == "blank" or (_BLANK.search(text) and not _NO_BLANK.search(text))
        return "blank" if blank else "eem"
    if kind == "absorbance" or sorted_as == "absorbance":
        return "absorbance"
    texts = (text, " ".join(words(stem(path))))
    named = (role for role, pattern in _SPECTRA.items() if any(map(pattern.search, texts)))
    return next(named, "raman" if sorted_as == "raman" else "absorbance")


def sample_entries(samples: Sequence[Item]) -> list[Entry]:
    """An entry for each sample, under the shortest name that tells it from the others."""
    spellings: list[Callable[[Item], str]] = [
        _short_name,
        lambda item: TIME_STAMP.sub("", item.name),
        lambda item: item.name,
        lambda item: str(item.source.path.parent / _short_name(item)),
        lambda item: str(item.source.path.parent / item.name),
        lambda item: str(item.source),
    ]
    names = [""] * len(samples)
    unsettled = list(range(len(samples)))
    for spelling in spellings:
        for position in unsettled:
            names[position] = spelling(samples[position])
        counts = Counter(map(fold, names))
        unsettled = [position for position, name in enumerate(names) if counts[fold(name)] > 1]
    return [
        Entry(name, {"eem": item.source}, measurement_of=measurement_of(name))
        for name, item in zip(names, samples, strict=True)
    ]


def _short_name(item: Item) -> str:
    if fold(item.name) in _NAMELESS and item.source.path.parent.name:
        return item.source.path.parent.name
    return RUN_NUMBER.sub("", TIME_STAMP.sub("", item.name))
