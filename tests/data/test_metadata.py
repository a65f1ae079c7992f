import numpy as np
import pytest
import xarray as xr

from trilinea import TrilineaError
from trilinea.data.duplicates import first_copy
from trilinea.data.metadata import find_column, group_labels, numbers, sample_table, user_table
from trilinea.data.replicates import find_replicates, with_replicates


def samples(**columns):
    count = len(next(iter(columns.values())))
    coords = {name: ("sample", list(values)) for name, values in columns.items()}
    return xr.Dataset(coords={"sample": [f"s{n}" for n in range(count)], **coords})


def test_tables_and_numbers():
    data = samples(dilution=[2, np.nan], Site=["a", ""], depth=[3.0, np.nan])
    assert list(user_table(data)) == ["Site", "depth"]
    assert numbers(data, "dilution", 1).tolist() == [2, 1]
    assert group_labels(sample_table(data), ["site", "depth"]).tolist() == ["a / 3", ""]
    with pytest.raises(TrilineaError, match="did you mean 'depth'"):
        find_column(sample_table(data), "dept")


@pytest.mark.parametrize(
    ("columns", "groups"),
    [
        ({"site": "aabb"}, [0, 1, 2, 3]),
        ({"measurement_of": "aaba"}, [0, 0, 1, 0]),
        ({"replicate group": ["x", "", "x", ""], "measurement_of": "aaaa"}, [0, 1, 0, 2]),
        ({"replicate": "aabbcc"}, [0, 0, 1, 1, 2, 2]),
        ({"Rep": [1, 2] * 4, "site": "aabbaabb", "day": "xxxxyyyy"}, [0, 0, 1, 1, 2, 2, 3, 3]),
        ({"replicate_no": [1, 1, 1], "measurement_of": "abc"}, [0, 1, 2]),
    ],
)
def test_where_replicates_come_from(columns, groups):
    assert find_replicates(samples(**columns)).groups.tolist() == groups


def test_settled_groups_survive_a_selection():
    data = with_replicates(samples(site="aabb", measurement_of="wxyz"), "SITE").isel(
        sample=[1, 2, 3]
    )
    assert find_replicates(data).groups.tolist() == [0, 1, 1]
    assert "2 replicate groups, from the column SITE" in find_replicates(data).describe()
    assert "No replicates" in find_replicates(data, []).describe()


def test_copies_are_found_at_any_scale():
    first, second = np.random.default_rng(0).normal(size=(2, 5, 4))
    first[0, 0] = np.nan
    array = np.array([first, second, 3 * first, 0 * second, 0 * second])
    assert first_copy(array).tolist() == [0, 1, 0, 3, 4]
