import numpy as np
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Write text, bytes or rows of cells to a file, and give its path."""
    folder = tmp_path_factory.mktemp("files")

    def write(content, name="scan.csv", *, delimiter=",", encoding="utf-8"):
        if isinstance(content, list):
            content = "".join(delimiter.join(map(str, row)) + "\n" for row in content)
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def write_workbook(write):
    def write_workbook(sheets, *, corner=(0, 0)):
        path = write(b"", "book.xlsx")
        options = {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd hh:mm"}
        with xlsxwriter.Workbook(path, options | {"in_memory": True}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(corner[0] + at, corner[1], row)
        return path

    return write_workbook


@pytest.fixture
def matrix():
    """A 3 x 4 EEM as rows of cells, with emission down the side."""
    return [
        ["", 250, 260, 270, 280],
        [400, 1.5, 2.5, 3.5, 4.5],
        [410, 5.5, 0, -7.5, 8.5],
        [420, 9.5, 10.5, 11.5, 1200.25],
    ]


@pytest.fixture
def assert_is_matrix():
    """Check that an array holds just what `matrix` does."""

    def check(array):
        assert array.dims == ("emission", "excitation")
        assert array.dtype == np.float64
        assert_array_equal(array.emission, [400, 410, 420])
        assert_array_equal(array.excitation, [250, 260, 270, 280])
        assert_array_equal(
            array, [[1.5, 2.5, 3.5, 4.5], [5.5, 0, -7.5, 8.5], [9.5, 10.5, 11.5, 1200.25]]
        )

    return check
