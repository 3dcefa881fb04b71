"""The benchmarks compare the optimisers fairly."""

import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks.optimizer import tuning
from benchmarks.optimizer.contenders import CONSTRAINED, CONTENDERS


@pytest.mark.parametrize("name", CONSTRAINED)
def test_constrained_contenders_share_their_balls(name):
    params = {"heads": jnp.full((2, 1, 4), 3.0), "free": jnp.full((1, 4), 3.0)}
    tx = CONTENDERS[name](0.0, 2.0, mask={"heads": True, "free": False})

    updates, _ = tx.update(params, tx.init(params), params)

    np.testing.assert_allclose(params["heads"] + updates["heads"], 1, rtol=1e-5)
    np.testing.assert_array_equal(updates["free"], 0)


def test_the_rate_is_chosen_on_validation_alone():
    results = {
        0.01: tuning.Runs(valid=np.array([[0.7, 0.7]]), test=np.array([1.0]), norms=None),
        0.1: tuning.Runs(valid=np.array([[0.8, 0.2]]), test=np.array([0.0]), norms=None),
    }
    assert tuning.best_rate(results) == 0.1


@pytest.mark.parametrize(
    ("goal", "want"), [(0.5, "10"), (0.8, "20 (1 missed)"), (0.9, "never (2 missed)")]
)
def test_a_run_that_misses_the_goal_counts_as_the_slowest(goal, want):
    runs = tuning.Runs(np.array([[0.9, 0.9], [0.5, 0.8], [0.1, 0.5]]), test=None, norms=None)
    assert tuning.steps_to_goal(runs, goal, steps_per_check=10) == want
