import numpy as np
import pandas as pd
import pytest

from trilinea import TrilineaError
from trilinea.predict.columns import flag_of, target_table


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
        (["1ug/L", "2ug/L", "1ug/L", "2ppb", "2nM"], "a has '1ug/L'"),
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
    assert read(["yes", "TRUE", "yes", "n/a", "No"]).tolist() == ["yes"] * 3 + ["", "No"]
    assert read(["+", "-", "Na", "+", "?"]).tolist() == ["+", "-", "Na", "+", ""]
    assert read(["sj\u00f6", "sjo\u0308", "sj\u00f6", "sea", "sea"]).nunique() == 2
    assert read([0, 1, 1, np.nan, 0]).tolist() == ["0", "1", "1", "", "0"]
    assert read([1, 2, 3, 1, 2], classes=["CONC"]).tolist() == list("12312")
    assert read(["3B", "3C", "4A", "3B", "12"]).tolist() == ["3B", "3C", "4A", "3B", "12"]


def test_concentrations_in_mixed_units_are_refused():
    table = pd.DataFrame({"conc_a": [1, 2, 3], "conc_unit": ["ug/L", "µg/l", ""]})
    assert target_table(table, ["conc_a"])["conc_a"].tolist() == [1, 2, 3]
    with pytest.raises(TrilineaError, match="conc_unit mixes ug/L, mg/L"):
        target_table(table.assign(conc_unit=["ug/L", "ug/L", "mg/L"]), ["conc_a"])


def test_the_flag_is_unknown_only_if_a_gap_could_change_it():
    table = pd.DataFrame({"a": [0, 0, 2, 0], "b": [0, 1, np.nan, np.nan]})
    assert flag_of(table, "spiked").tolist() == ["no", "yes", "yes", ""]
    with pytest.raises(TrilineaError, match="spiked is yes in every sample"):
        flag_of(table + 1, "spiked")
