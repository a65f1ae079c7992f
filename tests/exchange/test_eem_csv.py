from pathlib import PureWindowsPath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trilinea import TrilineaError, read
from trilinea.eem import normalize
from trilinea.exchange import write_eem_csv
from trilinea.exchange.eem_csv import file_names


def test_files_have_whole_names_and_read_back(study, tmp_path):
    paths = write_eem_csv(normalize(study), tmp_path / "new" / "eems")
    assert [path.stem for path in paths] == ["001", "NA", "=A1", "%3Cb%3E", "长江", "1.5m depth"]
    back = read(paths[0])
    np.testing.assert_allclose(back, study["eem"][0], rtol=1e-9)
    np.testing.assert_allclose(back["emission"], study["emission"])


def test_names_that_windows_forbids_or_confuses():
    names = file_names(["a", "A", "a~2", "CON", "nul.1", "console", "../x", ""])
    stems = ["a", "A~2", "a~2~2", "%43ON", "%6Eul.1", "console", "%2E.%2Fx", "unnamed"]
    assert names == [f"{stem}.csv" for stem in stems]


@given(st.lists(st.text() | st.sampled_from(["水" * 99, "水" * 98, "C:x", "..", "/x", "É", "é"])))
def test_names_never_collide_or_leave_the_folder(samples):
    names = file_names(samples)
    assert len({name.casefold() for name in names}) == len(samples)
    assert all(PureWindowsPath(name).name == name and len(name.encode()) < 256 for name in names)


def test_a_file_in_the_folders_place(study, tmp_path):
    (tmp_path / "eems").touch()
    with pytest.raises(TrilineaError, match="cannot make the folder"):
        write_eem_csv(study, tmp_path / "eems")
