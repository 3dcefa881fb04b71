"""The optimiser finds the constrained optimum, and the gap certifies it."""

import functools

import jax.numpy as jnp
import numpy as np
import pytest

import optim
from benchmarks.optimizer import regret
from benchmarks.optimizer.contenders import projected_adam
from benchmarks.optimizer.least_squares import BALLS, final_error, make_problem


@pytest.mark.parametrize("fraction", [0.1, 0.9, 1.1])
@pytest.mark.parametrize("spread", [1, 100])
@pytest.mark.parametrize("moving", [False, True])
def test_least_squares_reaches_the_exact_solution(fraction, spread, moving):
    for seed in range(3):
        problem = make_problem(seed, fraction, spread, moving)
        assert final_error(optim.fro_fwnadam, 0.3, 0.999, problem) < 1e-4


def test_a_shorter_second_moment_follows_a_moving_target_at_a_condition_number_of_1e8():
    problem = make_problem(0, fraction=2, spread=10_000, moving=True)
    short, long = (final_error(optim.fro_fwnadam, 0.3, b2, problem) for b2 in (0.9, 0.999))
    assert short < 1e-3 < long


def test_without_the_dual_variable_adam_rests_at_the_wrong_point():
    assert final_error(projected_adam, 0.3, 0.999, make_problem(0, 0.5)) > 0.1


@pytest.mark.parametrize(
    ("name", "tolerance"), [("spectral", 3e-3), ("nuclear", 3e-3), ("group-sparse", 3e-2)]
)
def test_other_balls_approach_the_exact_solution(name, tolerance):
    factory = functools.partial(optim.fro_fwnadam, ball=BALLS[name][0])
    problem = make_problem(0, 0.5, moving=True, ball=name)
    assert final_error(factory, 1.0, 0.999, problem) < tolerance


@pytest.mark.parametrize("name", BALLS)
def test_the_gap_bounds_the_excess_loss_and_vanishes_at_the_optimum(name):
    hessian, (_, linear), radius, solution = make_problem(0, 0.5, ball=name)

    def gap(w):
        return optim.frank_wolfe_gap(hessian @ w - linear, w, radius, ball=BALLS[name][0])

    def loss(w):
        return np.vdot(w, hessian @ w / 2 - linear)

    for weights in (0 * solution, 0.9 * solution, -solution, solution[::-1]):
        assert 0 < loss(weights) - loss(solution) <= gap(weights)
    assert abs(gap(solution)) < 1e-5 * gap(0 * solution)


def test_the_gap_sums_over_balls_and_skips_free_leaves():
    params = {"a": jnp.zeros((2, 1, 2)), "b": jnp.zeros((1, 1)), "bias": jnp.zeros(3)}
    grads = {
        "a": jnp.array([[[3.0, 4.0]], [[0.0, 1.0]]]),
        "b": jnp.ones((1, 1)),
        "bias": jnp.ones(3),
    }
    gap = optim.frank_wolfe_gap(grads, params, {"a": 2.0, "b": 7.0, "bias": 1.0})
    assert gap == pytest.approx(2 * (5 + 1) + 7)


def test_average_regret_falls_at_least_as_fast_as_one_over_root_t():
    horizons = (100, 1_000, 10_000)
    averages = regret.average_regret(optim.fro_fwnadam, 0.3, regret.make_stream(0, horizons))
    assert np.all(np.diff(averages * np.sqrt(horizons)) < 0)
