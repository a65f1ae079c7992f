import numpy as np
import pytest


@pytest.fixture(scope="session")
def good_batches():
    """Make batches of 40 times and 5 variables, and the two scores that they were made from."""

    def make(count, seed):
        rng = np.random.default_rng(seed)
        times, variables = np.linspace(0, 1, 40)[:, None], np.arange(5)
        basis = [np.sin(rate * times + variables * rate / 3) for rate in (2, 5)]
        scores, noise = rng.normal(0, [2, 1], (count, 2)), rng.normal(0, 0.4, (count, 40, 5))
        for time in range(1, 40):
            noise[:, time] = 0.6 * noise[:, time - 1] + 0.8 * noise[:, time]
        return 10 * times * (1 + variables) + np.tensordot(scores, basis, 1) + noise, scores

    return make


@pytest.fixture(scope="session")
def uneven_batches():
    """Make batches that heat at a pace of their own until they reach 80 degrees."""

    def make(count, seed):
        rng, batches = np.random.default_rng(seed), []
        for length in np.rint(40 * rng.lognormal(0, 0.12, count)).astype(int):
            done = np.linspace(0, 1, length)
            course = np.c_[20 + 60 * done, 5 * np.sin(3 * done) * rng.normal(1, 0.05), 3 * done**2]
            batches.append(course + rng.normal(0, [0.3, 0.05, 0.05], course.shape))
        return batches

    return make
