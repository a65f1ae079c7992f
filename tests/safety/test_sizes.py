"""Input that is far too large is refused by a process with little memory and time."""

import io
import json
import re
import struct
import subprocess
import sys
import zipfile
import zlib

import h5py
import numpy as np
import pytest
import xlsxwriter

import trilinea
from trilinea import TrilineaError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
HUGE = (100_000, 1000, 1000)
CAPPED = """
import json, resource, sys
import trilinea
from trilinea.exchange import open_model, open_study
from trilinea.readers import read, read_table

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
for path in sys.argv[1:]:
    arrays = {"nc": [open_study, open_model, trilinea.load], "npz": [open_study]}
    arrays["mat"] = [open_study, open_model]
    for reader in arrays.get(path.rpartition(".")[2], [read, read_table, open_model]):
        try:
            reader(path)
        except trilinea.TrilineaError as error:
            print(json.dumps(str(error)))
        else:
            sys.exit(f"{path} was read")
"""


def workbook(path, cells, change=lambda xml: xml):
    with xlsxwriter.Workbook(plain := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for (row, column), value in cells.items():
            sheet.write(row, column, value)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)))
    return path


def claiming(extent):
    return lambda xml: re.sub(rb'<dimension ref="[^"]*"', b'<dimension ref="%s"' % extent, xml)


def mat_file(path, kind, shape):
    """A compressed variable of version 7 that ends after its name."""
    variable = struct.pack("<6I3i4x2H4s", 6, 8, kind, 0, 5, 12, *shape, 1, 1, b"X")
    packed = zlib.compress(struct.pack("<II", 14, len(variable)) + variable)
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM"
    path.write_bytes(header + struct.pack("<II", 15, len(packed)) + packed)


def write_huge_files(folder):
    with (folder / "long.csv").open("wb") as file:
        file.truncate(400_000_000)
    workbook(folder / "stray.xlsx", {(0, 0): 1, (5000, 16000): 2})
    workbook(folder / "understated.xlsx", {(0, 0): 1, (5000, 16000): 2}, claiming(b"A1:B2"))
    workbook(folder / "far.xlsx", {(1_048_575, 16_383): 2})
    with (
        zipfile.ZipFile(folder / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/sharedStrings.xml", "w") as part,
    ):
        part.writelines([bytes(1_000_000)] * 610)
    with zipfile.ZipFile(folder / "repeated.ods", "w") as book:
        book.writestr(
            "content.xml",
            '<table:table><table:table-row table:number-rows-repeated="5000"><table:table-cell '
            'table:number-columns-repeated="16000" office:value-type="float" office:value="1"/>',
        )
    with zipfile.ZipFile(folder / "claim.npz", "w") as archive, archive.open("X.npy", "w") as part:
        header = {"descr": "<f8", "fortran_order": False, "shape": HUGE}
        np.lib.format.write_array_header_1_0(part, header)
    for name, block in [("empty.nc", 0), ("version-7.3.mat", 512)]:
        with h5py.File(folder / name, "w", userblock_size=block) as file:
            file.create_dataset("eem", HUGE, float, compression="gzip")
    mat_file(folder / "numbers.mat", 6, HUGE)
    mat_file(folder / "cells.mat", 1, (1000, 1000, 1000))


def test_huge_files_are_refused_by_every_reader(tmp_path):
    write_huge_files(tmp_path)
    files = sorted(map(str, tmp_path.iterdir()))
    done = subprocess.run([sys.executable, "-c", CAPPED, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    messages = list(map(json.loads, done.stdout.splitlines()))
    assert {message.partition(": ")[0] for message in messages} == set(files)
    assert [text for text in messages if not re.search("too large.*limit", text)] == []


def test_a_small_sheet_that_claims_to_be_huge_is_read(tmp_path):
    rows = [["nm", "a"], [250, 0.3], [255, 0.2], [260, 0.1]]
    cells = {(r, c): value for r, row in enumerate(rows) for c, value in enumerate(row)}
    path = workbook(tmp_path / "scan.xlsx", cells, claiming(b"A1:XFD1048576"))
    assert trilinea.read(path).values.tolist() == [0.3, 0.2, 0.1]


SMALL = np.random.default_rng(0).random((12, 60, 60))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: trilinea.Parafac(2).fit(np.broadcast_to(np.float32(1), HUGE)),
        lambda: trilinea.Parafac(51).fit(SMALL),
        lambda: trilinea.Parafac(2, n_starts=10**9).fit(SMALL),
        lambda: trilinea.sweep(SMALL, range(1, 10**12)),
        lambda: trilinea.split_half(SMALL[:, :5].repeat(3, 0), 2, splits=26, tests=10**9),
        lambda: trilinea.bootstrap(SMALL, 2, 10**9),
        lambda: trilinea.MCR(2).fit(np.broadcast_to(np.float32(1), (10**6, 10**5))),
        lambda: trilinea.MCR(10**6).fit(SMALL[0]),
        lambda: trilinea.MCR(2, n_starts=10**9).fit(SMALL[0]),
    ],
)
def test_absurd_requests_are_refused(attempt):
    with pytest.raises(TrilineaError, match=r"too large|from \d+ to|at most|or equal"):
        attempt()


def test_a_step_that_would_fill_the_memory_is_refused(corrected):
    with pytest.raises(TrilineaError, match="too large"):
        trilinea.eem.regrid(corrected, 1e-9)
