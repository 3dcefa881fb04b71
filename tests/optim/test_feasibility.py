"""Every iterate stays in its ball, whatever the gradients, the rate and the start."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import optim

STEPS, SHAPE = 40, (2, 6, 4)
NORMS = {
    "frobenius": lambda x: np.linalg.norm(x, axis=(-2, -1)),
    "spectral": lambda x: np.linalg.norm(x, 2, axis=(-2, -1)),
    "nuclear": lambda x: np.linalg.norm(x, "nuc", axis=(-2, -1)),
    "group_sparse": lambda x: np.linalg.norm(x, axis=-1).sum(axis=-1),
}


def trajectory(ball, rates, radius, start, gradients):
    tx = optim.fro_fwnadam(lambda count: rates[count], radius, ball=ball)

    def step(carry, gradient):
        weights, state = carry
        updates, state = tx.update(gradient, state, weights)
        return (weights + updates, state), weights + updates

    (_, state), iterates = jax.lax.scan(step, (start, tx.init(start)), gradients)
    return iterates, state


def stress_settings():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(STEPS, *SHAPE))
    gradients = [
        *(size * noise for size in (0, 1e-30, 1e-10, 1, 1e30)),
        np.broadcast_to(noise[0], noise.shape),  # Always outwards.
        rng.standard_cauchy(noise.shape) ** 3,
        noise * (rng.random(noise.shape) < 0.05),
        noise * 10.0 ** rng.integers(-20, 20, (STEPS, 1, 1, 1)),
        np.where(noise > 2, np.inf, noise),
    ]
    rates = [np.full(STEPS, rate) for rate in (0, 1e-6, 0.01, 1, 1e3, 1e30)]
    rates.append(10.0 ** rng.integers(-20, 5, STEPS))
    settings = [
        (rate, radius, radius * distance * rng.normal(size=SHAPE), gradient)
        for rate, radius, distance, gradient in itertools.product(
            rates, (1e-3, 1, 400), (0, 0.1, 1, 1e4, 1e9), gradients
        )
    ]
    return [np.array(column, np.float32) for column in zip(*settings, strict=True)]


@pytest.mark.parametrize(
    ("name", "dtype", "tolerance"),
    [*((name, jnp.float32, 1e-5) for name in NORMS), ("frobenius", jnp.bfloat16, 2**-7)],
)
def test_every_iterate_is_feasible(name, dtype, tolerance):
    rates, radii, starts, gradients = stress_settings()
    run = jax.jit(jax.vmap(functools.partial(trajectory, getattr(optim, f"{name}_ball"))))

    iterates, state = run(rates, radii, starts.astype(dtype), gradients.astype(dtype))

    assert iterates.dtype == dtype
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((iterates, state)))
    relative = NORMS[name](np.asarray(iterates, np.float64)) / radii[:, None, None]
    assert relative.max() <= 1 + tolerance
    assert np.mean(relative > 0.9) > 0.3  # The settings do press on the boundary.


def test_a_million_entries_stay_feasible():
    rng = np.random.default_rng(0)
    start = 1 + rng.random((1000, 1000), np.float32)  # No cancellation hides summation error.
    gradients = -1 - rng.random((5, 1000, 1000), np.float32)

    run = jax.jit(functools.partial(trajectory, optim.frobenius_ball))
    iterates, _ = run(np.full(5, 0.01), 100.0, start, gradients)

    norms = NORMS["frobenius"](np.asarray(iterates, np.float64))
    assert 99 < norms.min() <= norms.max() <= 100 * (1 + 1e-5)


def test_a_start_outside_is_rescaled_head_by_head():
    start = jnp.array([[[3.0, 4.0]], [[0.3, 0.4]]])
    iterates, _ = trajectory(optim.frobenius_ball, jnp.ones(1), 1.0, start, jnp.zeros((1, 2, 1, 2)))
    np.testing.assert_allclose(iterates[0], [[[0.6, 0.8]], [[0.3, 0.4]]], rtol=1e-5)
