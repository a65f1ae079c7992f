import numpy as np
import pytest
import xarray as xr


@pytest.fixture(scope="session")
def chromatograms():
    """Make drifting chromatograms. The first is in place; also gives each one's true positions."""

    def make(count, points=600, drift=9, seed=0):
        rng = np.random.default_rng(seed)
        axis, centres = np.arange(points), np.arange(40, points - 20, 45)
        bends = rng.uniform(-drift, drift, (count, 1)) * (np.arange(count) > 0)[:, None]
        positions = axis + bends * np.sin(np.pi * axis / axis[-1])
        places = np.array([np.interp(axis, row, axis) for row in positions])
        peaks = np.exp(-(((places[..., None] - centres) / 5) ** 2))
        signals = peaks @ rng.uniform(0.3, 1, len(centres))
        return signals + 0.002 * rng.standard_normal(signals.shape), positions

    return make


@pytest.fixture(scope="session")
def process():
    """Make batches whose three phases vary in length. `progress` is each row's true stage."""

    def make(count, seed=0, noise=0.01):
        rng = np.random.default_rng(seed)
        ends = np.rint(([20, 25, 20] * rng.lognormal(0, 0.2, (count, 3))).cumsum(axis=1))
        rows = np.arange(ends.max() + 1)
        stage = np.array([np.interp(rows, [0, *end], range(4), right=np.nan) for end in ends])
        courses = {
            "temperature": np.interp(stage, range(4), [0, 1, 1, 0.2]),
            "conversion": stage / 3,
            "pressure": np.exp(-(((stage - 1.7) / 0.4) ** 2)),
            "draught": 0 * stage,
        }
        values = np.stack(list(courses.values()), axis=2)
        phases = np.select([stage < 1, stage < 2, stage <= 3], ["heat", "hold", "cool"], "")
        coords = {
            "batch": [f"B{number}" for number in range(count)],
            "variable": list(courses),
            "elapsed": (("batch", "time"), rows / 2 + 0 * stage, {"units": "min"}),
            "phase": (("batch", "time"), phases),
            "progress": (("batch", "time"), stage),
        }
        values += noise * rng.standard_normal(values.shape)
        return xr.DataArray(values, coords, ("batch", "time", "variable"))

    return make
