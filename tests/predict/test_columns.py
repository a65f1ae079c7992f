import numpy as np
import pandas as pd
import pytest

from trilinea import TrilineaError
from trilinea.predict.columns import target_table, with_flag


def read(cells, **options):
    return target_table(pd.DataFrame({"Conc": cells}, list("abcde")), ["conc"], **options)["Conc"]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("half", [0.25, 0.25]), ("zero", [0, 0]), ("missing", [np.nan, np.nan])],
)
def test_values_below_the_limit_need_a_decision(policy, expected):
    cells = ["1,5", "< 0,5", "N.D.", "NA", "12"]
    with pytest.raises(TrilineaError, match=r"b has '< 0,5', c has 'N.D.'(.|\n)*below_limit"):
        read(cells)
    np.testing.assert_array_equal(read(cells, below_limit=policy), [1.5, *expected, np.nan, 12])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1", "2", "3 ug/L", "4", ">50"], "c has '3 ug/L', e has '>50'"),
        (["1", "2", "n.d.", "4", "5"], "states no limit"),
        (["x"] * 5, "is x in every sample"),
        ([np.nan] * 5, "is empty"),
    ],
)
def test_unusable_columns_name_their_cause(cells, cause):
    with pytest.raises(TrilineaError, match=cause):
        read(cells, below_limit="half")


def test_labels():
    assert read(["Lake", "lake ", "Lake", "", "sea"]).tolist() == ["Lake"] * 3 + ["", "sea"]
    assert read([0, 1, 1, np.nan, 0]).tolist() == ["0", "1", "1", "", "0"]
    assert read([1, 2, 3, 1, 2], classes=["CONC"]).tolist() == list("12312")
    assert read(["3B", "3C", "4A", "3B", "12"]).tolist() == ["3B", "3C", "4A", "3B", "12"]


def test_the_flag_is_unknown_only_if_a_gap_could_change_it():
    table = pd.DataFrame({"a": [0, 0, 2, 0], "b": [0, 1, np.nan, np.nan]})
    assert with_flag(table, "spiked")["spiked"].tolist() == ["no", "yes", "yes", ""]
