"""A file's bytes as text, or as the sheets of a workbook."""

import csv
import datetime
import io
import re
import zipfile
from pathlib import Path

import charset_normalizer
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from trilinea.readers.refusal import EXPORT_AGAIN, Refusal

SUFFIXES = frozenset(
    {".asc", ".csv", ".dat", ".dpt", ".prn", ".sp", ".tsv", ".txt", ".xyz"}
    | {".ods", ".xls", ".xlsb", ".xlsm", ".xlsx"}
)
MAX_BYTES = 100_000_000
MAX_CELLS = 20_000_000

# Only with "ascii" in the list does the library stop at clean UTF-8.
# Each further code page makes the others harder to tell apart in a short file.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252", "cp1251", "cp932", "gb18030"]
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARRAY_FILE = "It is a {} file of saved arrays, not an instrument's text or spreadsheet export."
FOREIGN_SIGNATURES = {
    (b"CPYA", b"CPYUA"): "It is an Origin workbook, which cannot be read. Open it in the Aqualog "
    "or FluorEssence software and export its data as ASCII (.dat) files.",
    (b"\x89HDF", b"CDF\x01", b"CDF\x02"): _ARRAY_FILE.format("netCDF or HDF5"),
    (b"MATLAB 5", b"MATLAB 7"): _ARRAY_FILE.format("MATLAB"),
}

Rows = list[list[str]]


def load(path: Path, sheet: str | int | None) -> str | dict[str, Rows]:
    """The text of a file, or the chosen sheets of a workbook, whatever its suffix claims."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise _too_large(f"{size / 1e6:.0f} MB")
    if not path.is_file():
        raise Refusal("It is not a file. Give the path of one file.")
    content = path.read_bytes()
    if content.startswith(WORKBOOK_SIGNATURES):
        return _sheets(content, sheet)
    for signatures, cause in FOREIGN_SIGNATURES.items():
        if content.startswith(signatures):
            raise Refusal(cause)
    if sheet is not None:
        raise Refusal("It is a text file, which has no sheets. Leave out the hint `sheet`.")
    match = charset_normalizer.from_bytes(
        content, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise Refusal(
            "It is a binary or damaged file. Export the measurement from the instrument's "
            "software as text (ASCII or CSV)."
        )
    if not text or text.isspace():
        raise Refusal("The file is empty. Copy or export it again.")
    return text.lstrip("\ufeff").rstrip("\x1a")


def split_line(line: str, delimiter: str) -> list[str]:
    """The stripped cells of one line. A space as `delimiter` stands for any white space."""
    if '"' in line:
        try:
            cells = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            raise Refusal(f"A quotation mark is never closed. {EXPORT_AGAIN}") from None
    else:
        cells = line.split(None if delimiter == " " else delimiter)
    return list(map(str.strip, cells))


def check_cell_count(count: int) -> None:
    """Refuse before memory is taken for an array that no measurement could fill."""
    if count > MAX_CELLS:
        raise _too_large(f"{count:,} cells")


def _too_large(size: str) -> Refusal:
    return Refusal(
        f"It is too large ({size}): the limits are {MAX_BYTES // 10**6} MB and {MAX_CELLS:,} "
        "cells. Save one sample per file, with nothing outside the table."
    )


def _sheets(content: bytes, sheet: str | int | None) -> dict[str, Rows]:
    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {
            name: [
                [_as_typed(cell) for cell in row]
                for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
            ]
            for name in _chosen_sheets(book, sheet)
        }
    except Refusal:
        raise
    except Exception as error:  # The zip and workbook libraries have no common error type.
        raise Refusal(
            f"It cannot be opened as a workbook ({error}). Save it again as .xlsx, with no "
            "password, or export it as text."
        ) from None


def _check_unpacked_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # A cell takes about five times as many bytes in XML as in a text file.
        if (size := sum(part.file_size for part in archive.infolist())) > 5 * MAX_BYTES:
            raise _too_large(f"{size / 1e6:.0f} MB unpacked")
        for name in archive.namelist():
            # One stray cell far from the table makes calamine allocate all that lies between.
            with archive.open(name) as part:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if extent:
                width = sum((letter - 64) * 26**i for i, letter in enumerate(extent[1][::-1]))
                check_cell_count(width * int(extent[2]))


def _chosen_sheets(book: CalamineWorkbook, sheet: str | int | None) -> list[str]:
    names = book.sheet_names
    if sheet is None:
        return [
            about.name
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
    if isinstance(sheet, int) and 1 <= sheet <= len(names):
        return [names[sheet - 1]]
    if chosen := [name for name in names if name.casefold() == str(sheet).casefold()]:
        return chosen
    raise Refusal(f"It has no sheet {sheet!r}. Its sheets are {', '.join(map(repr, names))}.")


def _as_typed(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell).strip()
