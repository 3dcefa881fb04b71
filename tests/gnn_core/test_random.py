import jax
import numpy as np
import scipy.stats

from gnn_core import random


def test_draws_are_uniform_and_uncorrelated():
    a, b = (np.asarray(random.uniform(jax.random.key(seed), (100_000,))) for seed in (0, 1))
    assert scipy.stats.kstest(a, "uniform").pvalue > 0.01
    for other in (b, np.roll(a, 1), np.roll(a, 64), np.roll(b, 1)):
        assert abs(np.corrcoef(a, other)[0, 1]) < 0.015
