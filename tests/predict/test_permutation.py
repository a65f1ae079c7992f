from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trilinea import TrilineaError, permutation_test


def distance(a, b):
    return np.linalg.norm(a.mean(axis=0) - b.mean(axis=0))


@given(st.integers(1, 4), st.integers(1, 3), st.integers(0, 99), st.sampled_from([1e-12, 1, 1e12]))
def test_small_groups_are_enumerated(a, b, seed, unit):
    x = np.random.default_rng(seed).integers(0, 3, (a + b, 2)).astype(float)  # with many ties
    null = [
        distance(x[list(order[:a])], x[list(order[a:])]) for order in permutations(range(a + b))
    ]
    row = permutation_test((x + 7) * unit, ["a"] * a + ["b"] * b).iloc[0]
    assert row["exact"]
    assert row["p_value"] == pytest.approx(np.mean(np.array(null) >= null[0] - 1e-9))
    assert row["distance"] / unit == pytest.approx(null[0], abs=1e-9)


def test_sampling_agrees_with_enumeration_and_is_never_zero():
    x = np.random.default_rng(0).standard_normal((19, 3))
    groups, sites = np.repeat([0, 1], [9, 10]), np.r_[0:9, 6:16]
    exact = permutation_test(x, groups, replicates=sites, n_permutations=20_000).iloc[0]
    sampled = permutation_test(x, groups, replicates=sites, n_permutations=10_000).iloc[0]
    assert (exact["permutations"], sampled["exact"]) == (1716 * 8, False)
    assert sampled["p_value"] == pytest.approx(exact["p_value"], abs=0.015)
    far = permutation_test(np.arange(80.0), np.arange(80) // 40)
    assert far["p_value"].item() == 1 / 5001


def test_pairs_are_only_swapped():
    rng = np.random.default_rng(1)
    before = 100 * rng.standard_normal((6, 2))
    change = rng.standard_normal((6, 2)) + 1
    null = [np.linalg.norm(np.array(signs) @ change) for signs in product([1, -1], repeat=6)]
    row = permutation_test(
        np.r_[before, before + change], [0] * 6 + [1] * 6, replicates=[*range(6)] * 2
    )
    assert row["p_value"].item() == np.mean(np.array(null) >= null[0] - 1e-9)


def test_under_the_null_p_values_are_uniform_if_replicates_move_together():
    rng = np.random.default_rng(0)
    water, together, apart = np.repeat(np.arange(40), 3), [], []
    for seed in range(200):
        x = rng.standard_normal((40, 4))[water] + 0.1 * rng.standard_normal((120, 4))
        for found, replicates in [(together, water), (apart, None)]:
            table = permutation_test(
                x, water < 15, replicates=replicates, n_permutations=199, random_state=seed
            )
            found.append(table["p_value"].item())
    assert stats.kstest(together, "uniform").pvalue > 0.05
    assert np.mean(np.array(apart) < 0.05) > 0.3


def test_effect_size_is_cohens_d_and_holm_is_a_step_down():
    x = np.random.default_rng(2).standard_normal(45) + np.repeat([0, 0.5, 2], 15)
    table = permutation_test(x, np.repeat(list("abc"), 15))
    t = stats.ttest_ind(x[:15], x[15:30]).statistic
    assert table["effect_size"][0] == pytest.approx(abs(t) * np.sqrt(2 / 15))
    p = np.sort(table["p_value"])
    expected = [3 * p[0], max(3 * p[0], 2 * p[1]), max(3 * p[0], 2 * p[1], p[2])]
    np.testing.assert_allclose(np.sort(table["p_adjusted"]), expected)


def test_a_study_is_tested_by_water_on_its_subset(waters):
    table = permutation_test(waters, "SOURCE", subset={"spiked": "No"})
    table = table.set_index(["group_a", "group_b"])
    assert (table[["n_a", "n_b"]] == 4).all(axis=None)
    assert table.loc[("influent", "lake"), "p_value"] == 2 / 70
    assert table["distance"].idxmin() == ("lake", "river")


@pytest.mark.parametrize(
    ("x", "groups", "cause"),
    [
        ([1, 2, np.nan], "aab", "missing or infinite"),
        ([1, 2, 3], "ab", "one entry for each of the 3"),
        ([1, 2, 3], "aaa", "2 to 50 groups"),
    ],
)
def test_bad_input(x, groups, cause):
    with pytest.raises(TrilineaError, match=cause):
        permutation_test(x, list(groups))
