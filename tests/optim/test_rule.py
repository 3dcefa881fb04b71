"""The update against textbook versions, and the reason for each departure from the paper."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import optim


def run(tx, start, gradient, steps):
    """The iterates, where `gradient` takes the weights and the step's index."""

    def step(carry, index):
        weights, state = carry
        updates, state = tx.update(gradient(weights, index), state, weights)
        weights = optax.apply_updates(weights, updates)
        return (weights, state), weights

    return jax.jit(lambda: jax.lax.scan(step, (start, tx.init(start)), jnp.arange(steps))[1])()


def reference(weights, gradients, rate, radius, b1_decay):
    """The rule of docs/optimizer.md on one dense float64 matrix. Also counts the oracle's calls."""
    m = v = multiplier = calls = 0
    product, iterates = 1, []
    weights = weights * min(1, radius / np.linalg.norm(weights))
    for t, g in enumerate(gradients, 1):
        b, following = 0.9 * b1_decay ** (t - 1), 0.9 * b1_decay**t
        product *= b
        m, v = b * m + (1 - b) * g, 0.999 * v + 0.001 * g**2
        momentum = following * m / (1 - product * following) + (1 - b) * g / (1 - product)
        gain = 1 / (np.sqrt(v / (1 - 0.999**t)) + 1e-8 + rate * multiplier)
        move = -rate * gain * (momentum + multiplier * weights)
        overshoot = np.linalg.norm(weights + move) / radius - 1
        stiffness = np.sum(weights**2) / np.sum(gain * weights**2)
        multiplier = max(0, multiplier + stiffness * overshoot / rate)
        if overshoot > 0:
            calls += 1
            edge = radius * (move + weights / 2) / np.linalg.norm(move + weights / 2) - weights
            move = np.clip(np.vdot(move, edge) / np.vdot(edge, edge), 0, 1) * edge
        weights = weights + move
        iterates.append(weights)
    return np.array(iterates), calls


@pytest.mark.parametrize(("rate", "b1_decay"), [(0.05, 1.0), (0.5, 0.9)])
@pytest.mark.parametrize("shape", [(3, 5, 4), (3, 6, 4)], ids=["plain_sums", "sums_by_runs"])
def test_each_head_follows_the_dense_rule(rate, b1_decay, shape):
    rng = np.random.default_rng(0)
    start, gradients = 0.1 * rng.normal(size=shape), 0.5 + rng.normal(size=(40, *shape))

    tx = optim.fro_fwnadam(rate, 1.0, b1_decay=b1_decay)
    got = run(tx, jnp.asarray(start), lambda _, t: jnp.asarray(gradients)[t], 40)

    for head in range(3):
        want, calls = reference(start[head], gradients[:, head], rate, 1.0, b1_decay)
        assert 0 < calls < 40
        np.testing.assert_allclose(got[:, head], want, atol=1e-4)


@pytest.mark.parametrize("ball", [optim.frobenius_ball, optim.group_sparse_ball])
def test_it_is_nadam_while_no_ball_binds(ball):
    start = {"kernel": jnp.linspace(-1, 1, 24).reshape(2, 3, 4), "bias": jnp.arange(4.0)}
    schedule = optax.linear_schedule(0.05, 0.01, 30)

    def gradient(params, t):
        return jax.tree.map(lambda x: jnp.sin(3 * x + t), params)

    got = run(optim.fro_fwnadam(schedule, 20.0, ball=ball), start, gradient, 30)
    want = run(optax.nadam(schedule), start, gradient, 30)
    for name in start:
        np.testing.assert_allclose(got[name], want[name], atol=2e-5)


def test_a_restart_from_a_tiny_rate_leaves_the_optimum_alone():
    target = jnp.asarray(np.random.default_rng(0).normal(size=(6, 4)))
    tx = optim.fro_fwnadam(lambda t: jnp.where(t // 200 == 1, 1e-12, 0.05), 1.0)
    iterates = run(tx, jnp.zeros((6, 4)), lambda w, _: w - target, 600)
    assert np.abs(iterates[199:] - target / np.linalg.norm(target)).max() < 0.1


def test_the_printed_eq_28_leaves_the_ball():
    start, gradient, radius = jnp.full((2, 2), 0.1), jnp.full((2, 2), 1e-3), 1.0
    vertex = radius * optim.frobenius_ball.oracle(gradient)
    printed = start + 0.01 * (vertex - start) / (jnp.abs(gradient) + 1e-8)  # v^ = g^2 at t = 1.

    ours = run(optim.fro_fwnadam(0.01, radius), start, lambda *_: gradient, 200)

    assert jnp.linalg.norm(printed) > 10 * radius
    assert jnp.linalg.norm(ours, axis=(1, 2)).max() <= radius * (1 + 1e-5)


def test_the_printed_eq_25_inflates_a_steady_gradient():
    m = 0
    for _ in range(100):
        m = 0.9 * m + 0.1
    printed = (0.9 * m + 0.1) / (1 - 0.9)

    tx = optim.fro_fwnadam(1.0, 1.0, b1_decay=0.999)
    ours = -np.diff(run(tx, jnp.zeros(()), lambda *_: jnp.ones(()), 100))[-1]

    assert printed == pytest.approx(10, rel=1e-3)
    assert ours == pytest.approx(1, rel=1e-3)


def test_the_unbounded_sum_of_eq_26_lags_behind_a_moving_optimum():
    def gradient(weights, t):
        return weights - jnp.where(t < 500, 3.0, -3.0) * jnp.ones((1, 2))

    def follow_the_sum(tx):  # The exact minimiser of Eq. 26, with NAdam's steps in the sum.
        def update(gradient, state, weights):
            step, inner = tx.update(gradient, state[1])
            total = state[0] + step
            return optax.projections.projection_l2_ball(total) - weights, (total, inner)

        return optax.GradientTransformation(lambda w: (w, tx.init(w)), update)

    start, optimum = jnp.full((1, 2), 0.1), -np.sqrt(0.5)
    printed = run(follow_the_sum(optax.nadam(0.1)), start, gradient, 600)[-1]
    ours = run(optim.fro_fwnadam(0.1, 1.0), start, gradient, 600)[-1]

    np.testing.assert_allclose(printed, -optimum, atol=1e-3)
    np.testing.assert_allclose(ours, optimum, atol=1e-3)


def test_the_decay_of_eq_29_stops_short_of_a_nearby_optimum():
    def distance(rate):
        iterates = run(optim.fro_fwnadam(rate, 400.0), jnp.zeros((1, 1)), lambda w, _: w - 1, 300)
        return 1 - iterates[-1].item()

    assert distance(optim.inverse_sqrt_schedule(0.01)) > 0.5
    assert abs(distance(0.01)) < 0.01
