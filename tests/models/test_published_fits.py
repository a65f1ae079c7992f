"""Fits of real data, against other people's results."""

import numpy as np
import pytest

from trilinea import Parafac


@pytest.mark.parametrize(("cube", "lowest"), [("x", "best_sse"), ("x_filled", "best_sse_filled")])
def test_defaults_reach_the_lowest_known_sse_on_portsurvey(reference_data, cube, lowest):
    data = np.load(reference_data / "arrays" / "portsurvey.npz")
    reached = [
        Parafac(int(rank)).fit(data[cube]).sse_ / np.nansum(data[cube] ** 2)
        for rank in data["ranks"]
    ]
    np.testing.assert_allclose(reached, data[lowest], rtol=1e-5)


def test_amino_gives_the_figures_of_the_nway_toolbox(reference_data):
    model = Parafac(3, constraints=None).fit(np.load(reference_data / "arrays" / "amino.npz")["x"])
    assert model.sse_ == pytest.approx(1445109.78, abs=0.02)
    assert model.explained_ == pytest.approx(99.937, abs=5e-4)
    assert model.core_consistency_ == pytest.approx(99.87, abs=5e-3)
