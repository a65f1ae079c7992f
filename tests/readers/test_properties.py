from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from trilinea.errors import ReadError
from trilinea.readers import read, read_table

DIALECTS = [(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), (" ", ",")]
LAYOUTS = ["matrix", "transposed", "long", "untitled long", "pairs"]


@st.composite
def eems(draw):
    """Values and axes; emission starts and ends above excitation, as that tells them apart."""

    def axis(start):
        steps = draw(st.lists(st.sampled_from([0.5, 2, 5, 10]), min_size=1, max_size=6))
        return start + np.cumsum([0, *steps])

    excitation = axis(draw(st.integers(200, 400)))
    emission = axis(excitation[-1] + draw(st.sampled_from([0, 0.25, 20, 150])))
    cells = st.floats(-1e9, 1e9) | st.integers(0, 900).map(float) | st.just(np.nan)
    values = draw(arrays(float, (len(emission), len(excitation)), elements=cells))
    # A file with no values is refused, and a repeated highest value can be saturation.
    values[0, 0] = 2e9
    return values, emission, excitation


def laid_out(layout, values, emission, excitation):
    if layout == "transposed":
        return laid_out("matrix", values.T, excitation, emission)
    if layout == "matrix":
        return [["", *excitation], *np.c_[emission, values].tolist()]
    if layout == "pairs":
        names = [cell for ex in excitation for cell in (f"river_EX_{ex:g}", "")]
        scans = [np.c_[emission, scan] for scan in values.T]
        return [names, ["nm", "counts"] * len(scans), *np.hstack(scans).tolist()]
    rows = [
        [ex, em, values[i, j]] for j, ex in enumerate(excitation) for i, em in enumerate(emission)
    ]
    return [["ex", "em", "value"], *rows] if layout == "long" else rows


@st.composite
def files(draw):
    values, emission, excitation = draw(eems())
    down, across = (slice(None, None, draw(st.sampled_from([1, -1]))) for _ in range(2))
    layout = draw(st.sampled_from(LAYOUTS))
    rows = laid_out(layout, values[down, across], emission[down], excitation[across])
    delimiter, decimal = draw(st.sampled_from(DIALECTS))
    gap = "NaN" if delimiter == " " else draw(st.sampled_from(["", "NaN", "NA"]))

    def spelt(cell):
        if isinstance(cell, str):
            return cell
        return gap if np.isnan(cell) else repr(float(cell)).replace(".", decimal)

    if layout == "pairs" and delimiter == " ":
        delimiter = "\t"  # Spaces cannot keep names above their columns.
    ending = draw(st.sampled_from(["\n", "\r\n", "\n\n", delimiter + "\n"]))
    title = draw(st.sampled_from(["", "Survey 2024\n", "Müritz\n\n"]))
    text = title + "".join(delimiter.join(map(spelt, row)) + ending for row in rows)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return text.encode(encoding), (values, emission, excitation)


def assert_same(array, eem):
    assert array.dims == ("emission", "excitation")
    for found, written in zip((array, array.emission, array.excitation), eem, strict=True):
        assert_array_equal(found, written)


@settings(max_examples=300)
@given(files())
def test_any_eem_in_any_plain_layout_reads_back(write, file):
    content, eem = file
    assert_same(read(write(content)), eem)


@given(eems(), st.sampled_from(LAYOUTS))
def test_any_eem_in_a_workbook_reads_back(write_workbook, eem, layout):
    eem = (eem[0].round(4), *eem[1:])  # A workbook keeps 15 digits.
    rows = [[cell if cell == cell else "" for cell in row] for row in laid_out(layout, *eem)]
    assert_same(read(write_workbook({"a": rows})), eem)


DAMAGE = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.sampled_from([0, 1, 5, 40, 10**6]),
        st.binary(max_size=3) | st.text('\n\t,;" .-e059', max_size=4).map(str.encode),
    ),
    min_size=1,
    max_size=3,
)


def read_damaged(write, content, damage):
    for place, lost, inserted in damage:
        at = int(place * len(content))
        content = content[:at] + inserted + content[at + lost :]
    path = write(content, "damaged")
    with suppress(ReadError):
        read_table(path)
    with suppress(ReadError):
        array = read(path)
        for name in set(array.dims) - {"sample"}:
            assert (np.diff(array[name]) > 0).all()


@settings(max_examples=300)
@given(files(), DAMAGE)
def test_damaged_text_gives_only_read_errors(write, file, damage):
    read_damaged(write, file[0], damage)


@given(eems(), DAMAGE)
def test_damaged_workbooks_give_only_read_errors(write, write_workbook, eem, damage):
    rows = laid_out("matrix", np.nan_to_num(eem[0]), *eem[1:])
    read_damaged(write, write_workbook({"a": rows}).read_bytes(), damage)
