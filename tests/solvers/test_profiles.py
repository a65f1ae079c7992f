import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from trilinea.solvers.profiles import room, solve_points, unimodal


@given(st.integers(0, 10**6), st.integers(1, 5), st.booleans())
def test_points_match_bounded_least_squares(seed, rank, shared):
    rng = np.random.default_rng(seed)
    designs = rng.standard_normal((1 if shared else 7, 12, rank))
    targets, current = rng.standard_normal((7, 12)), rng.random((rank, 7))
    free, nonnegative = rng.random((rank, 7)) < 0.8, rng.random(rank) < 0.6
    gram = np.moveaxis(designs.mT @ designs, 0, 2)
    found = solve_points(gram, (targets[:, None] @ designs)[:, 0].T, current, free, nonnegative)
    for point, (design, own) in enumerate(
        zip(np.resize(designs, (7, 12, rank)), free.T, strict=True)
    ):
        expected = current[:, point].copy()
        if own.any():
            rest = targets[point] - design[:, ~own] @ expected[~own]
            lowest = np.where(nonnegative[own], 0, -np.inf)
            expected[own] = lsq_linear(design[:, own], rest, (lowest, np.inf), "bvls").x
        np.testing.assert_allclose(found[:, point], expected, atol=1e-8)


def test_unimodality_leaves_a_falling_profile_alone_and_treats_runs_apart():
    profile = np.array([5.0, 4, 3, 2, 1, 1, 3, 1, 4, 0])
    found = unimodal(profile, np.ones(10), np.array([0, 5, 10]))
    np.testing.assert_array_equal(found, [5, 4, 3, 2, 1, 1, 2, 2, 4, 0])


def test_room_reaches_the_nearest_face_each_way():
    points, directions = np.array([[1.0, 3], [2, 1]]), np.array([[1.0, -1], [-4, 2]])
    np.testing.assert_allclose(room(np.eye(2), points, directions), [[-1, -0.5], [0.5, 3]])
