from types import SimpleNamespace

import numpy as np
import pytest

import trilinea
from trilinea.simulate import simulate_study, write_aqualog


@pytest.fixture(scope="session")
def waters(tmp_path_factory):
    """A model of 24 waters' files, and 12 new waters, of which the last four hold a dye."""
    grid = {"emission": np.arange(284, 601, 6.0), "excitation": np.arange(250, 451, 10.0)}
    truth = simulate_study(3, 36, replicates=1, noise=0.004, **grid)
    study, new = truth.study.copy(deep=True), np.arange(36) % 3 == 0
    dye = [np.exp(-(((grid[d] - at) / 30) ** 2)) for d, at in zip(grid, (540, 420), strict=True)]
    for sample in np.flatnonzero(new)[-4:]:
        height = 0.2 * truth.fmax.values[sample].max() * truth.raman_area[sample]
        study["eem"].values[sample] += height * np.outer(*dye)
    root = tmp_path_factory.mktemp("waters")
    for name, chosen in {"known": ~new, "new": new}.items():
        write_aqualog(study.isel(sample=chosen), root / name)
    model = trilinea.Parafac(3, n_starts=4, n_jobs=1).fit(trilinea.load_study(root / "known"))
    names = study["sample"].values[new].tolist()
    return SimpleNamespace(root=root, model=model, truth=truth, dye=dye, names=names)


@pytest.fixture
def files_of(waters):
    """A new water's files, by "Sample", "Blank" and "Graphs"."""
    return lambda name: {p.stem.split()[-1]: p for p in (waters.root / "new").glob(f"{name} *")}
