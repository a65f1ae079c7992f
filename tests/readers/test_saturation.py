import numpy as np
import pandas as pd

from trilinea import read


def test_a_plateau_in_a_plain_matrix_is_saturation(tmp_path):
    values = np.minimum(np.random.default_rng(0).uniform(0, 1100, (20, 8)), 1000)
    pd.DataFrame(values, range(400, 600, 10), range(250, 330, 10)).to_csv(tmp_path / "a.csv")
    eem = read(tmp_path / "a.csv")
    np.testing.assert_array_equal(eem.isnull(), values == 1000)
    assert eem.attrs["saturated"] == (values == 1000).sum()
