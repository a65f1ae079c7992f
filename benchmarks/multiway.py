"""Tucker, N-PLS and PARAFAC2 beside TensorLy, and PLS beside scikit-learn, at their defaults."""

import tempfile

import numpy as np
import tensorly
from harness import Row, array, command, ours, theirs
from sklearn.cross_decomposition import PLSRegression
from tensorly.decomposition import parafac2, tucker
from tensorly.regression import CP_PLSR

from trilinea import NPLS, Parafac2, Tucker


def squares(x, fitted):
    return np.nansum((x - np.reshape(fitted, x.shape)) ** 2)


def row(task, x, mine, peer, other, first, second):
    quality = f"SSE {first:.7g} against {second:.7g}"
    return Row(f"{task}, {' x '.join(map(str, x.shape))}", mine, peer, other, quality)


def repeats(x):
    return 21 if x.size < 100_000 else 3


def tucker_row(name, x, ranks):
    mine = ours(lambda: Tucker(ranks).fit(x), repeats(x))
    zeroed, mask = np.nan_to_num(x), 1.0 * (x == x) if np.isnan(x).any() else None
    other = theirs(lambda: tucker(zeroed, ranks, mask=mask), repeats(x))
    left = squares(x, tensorly.tucker_to_tensor(other.result))
    return row(f"Tucker {ranks} of {name}", x, mine, "TensorLy", other, mine.result.sse_, left)


def pls_row(name, x, y, count):
    peer = CP_PLSR(count) if x.ndim > 2 else PLSRegression(count, scale=False)
    mine = ours(lambda: NPLS(count).fit(x, y), repeats(x))
    other = theirs(lambda: peer.fit(x, y), repeats(x))
    task, label = ("N-PLS", "TensorLy") if x.ndim > 2 else ("PLS", "scikit-learn")
    left = (squares(y, model.predict(x)) for model in (mine.result, peer))
    return row(f"{task}, {count} components, of {name}", x, mine, label, other, *left)


def parafac2_row(name, x, rank, nonnegative):
    """Our ten starts against its one."""
    constraints, modes = ("nonnegative", [0, 2]) if nonnegative else (None, None)
    mine = ours(lambda: Parafac2(rank, constraints=constraints).fit(x), 1)
    other = theirs(lambda: parafac2(list(x), rank, nn_modes=modes, random_state=0))
    left = squares(x, tensorly.parafac2_tensor.parafac2_to_tensor(other.result))
    task = f"PARAFAC2, {rank} {'non-negative ' * nonnegative}components, of {name}"
    return row(task, x, mine, "TensorLy", other, mine.result.sse_, left)


def measure():
    bread, sugar, lcms = array("bread"), array("sugar"), array("lcms")["x"]
    yield tucker_row("TV ratings", array("tv_ratings")["x"], (2, 3, 4))
    yield tucker_row("amino acids", array("amino")["x"], (3, 3, 3))
    yield tucker_row("sugar", sugar["x"], (4, 4, 4))
    yield tucker_row("PortSurvey, with gaps", array("portsurvey")["x"], (6, 6, 6))
    yield pls_row("bread", bread["x"], bread["y"], 4)
    yield pls_row("sugar, colour", sugar["x"], sugar["y"][:, 0], 10)
    yield pls_row("sugar, colour and ash", sugar["x"], sugar["y"], 10)
    yield pls_row("unfolded sugar", sugar["x"].reshape(268, -1), sugar["y"][:, 0], 10)
    yield parafac2_row("an LC-MS window", lcms[:, 1500:1620], 3, False)
    yield parafac2_row("grape HPLC-DAD", array("grape_hplc_dad")["x"], 4, True)
    yield parafac2_row("all of the LC-MS runs", lcms, 5, False)
    with tempfile.TemporaryDirectory() as folder:
        yield Row("`trilinea demo multiway`", command("demo", "multiway", "--out", folder))
