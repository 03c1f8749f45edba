"""A small, seeded run of the coverage study."""

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import coverage

SLOW = ("occam", "pac-bayes", "best", "local", "progressive")


def violations(name, trials, flip):
    bound, risk = np.transpose([coverage.trial(name, seed, flip) for seed in range(trials)])
    assert np.median(bound) < 1  # a bound of 1 cannot be violated
    return np.sum(risk > bound)


@pytest.mark.parametrize(
    "flip", [pytest.param(0.15, marks=pytest.mark.slow), 0.5], ids=["noisy labels", "random labels"]
)
@pytest.mark.parametrize("name", coverage.SOUND)
def test_certificates_fail_no_more_often_than_delta(name, flip):
    trials = 8 if name.startswith(SLOW) else 60 if name.startswith("holdout") else 20
    assert violations(name, trials, flip) <= binom.ppf(0.995, trials, coverage.DELTA)


@pytest.mark.parametrize("name", coverage.UNSOUND)
def test_the_study_catches_unsound_procedures(name):
    assert violations(name, 60, 0.15) > binom.ppf(0.995, 60, coverage.DELTA)
