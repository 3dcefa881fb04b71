"""Choosing leaves, axes, radii and types, and the errors for choosing badly."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import optim
from optim import fro_fwnadam

PARAMS = {
    "conv": {"kernel": np.full((3, 3, 2, 4), 9, np.float32), "bias": np.full(4, 9, np.float32)},
    "heads": np.full((2, 5, 4), 9, np.float32),
}


def after_one_step(params=PARAMS, radius=1.0, **options):
    """A zero gradient moves only the leaves that are constrained: onto their boundary."""
    tx = fro_fwnadam(0.01, radius, **options)

    @jax.jit
    def step(params):
        updates, _ = tx.update(optax.tree.zeros_like(params), tx.init(params), params)
        return optax.apply_updates(params, updates)

    return jax.tree.map(np.asarray, step(params))


def assert_norms(leaf, axes, want):
    np.testing.assert_allclose(np.sqrt(np.sum(leaf**2, axis=axes)), want, rtol=1e-4)


def test_by_default_each_matrix_has_a_ball_and_vectors_are_free():
    params = after_one_step()
    assert_norms(params["heads"], (1, 2), 1)
    assert_norms(params["conv"]["kernel"], (2, 3), 1)
    np.testing.assert_array_equal(params["conv"]["bias"], 9)


@pytest.mark.parametrize(
    "mask", [{"conv": False, "heads": True}, lambda p: jax.tree.map(lambda x: x.ndim == 3, p)]
)
def test_mask_chooses_the_leaves(mask):
    params = after_one_step(mask=mask)
    assert_norms(params["heads"], (1, 2), 1)
    np.testing.assert_array_equal(params["conv"]["kernel"], 9)


def test_each_leaf_can_have_its_own_radius_and_axes():
    params = after_one_step(
        radius={"conv": {"kernel": 2.0, "bias": 3.0}, "heads": 4},
        axes={"conv": "all", "heads": (0, 2)},
        mask=True,
    )
    assert_norms(params["conv"]["kernel"], None, 2)
    assert_norms(params["conv"]["bias"], None, 3)
    assert_norms(params["heads"], (0, 2), 4)


def test_the_last_of_axes_gives_the_columns():
    leaf = np.random.default_rng(0).normal(size=(4, 2, 3, 5)).astype(np.float32)
    got = after_one_step(leaf, axes=(3, 2, 0), ball=optim.spectral_ball)
    for index in range(2):
        norm = np.linalg.norm(leaf[:, index].reshape(4, 15), 2)
        np.testing.assert_allclose(got[:, index], leaf[:, index] / norm, atol=1e-5)


def test_a_ball_of_ones_own_per_column():
    box = optim.Ball(lambda w: jnp.abs(w).max((-2, -1), keepdims=True), lambda d: -jnp.sign(d))
    got = after_one_step(np.array([[4, 0.5], [2, 0.25]], np.float32), axes=0, ball=box)
    np.testing.assert_allclose(got, [[1, 0.5], [0.5, 0.25]], rtol=1e-5)


def test_empty_leaves_and_trees_pass_through():
    assert after_one_step(np.zeros((0, 3), np.float32)).shape == (0, 3)
    assert after_one_step({}) == {}


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float16, jnp.float32])
@pytest.mark.parametrize("mu_dtype", [None, jnp.bfloat16])
def test_updates_and_state_keep_their_types(x64, dtype, mu_dtype):
    tx = fro_fwnadam(optim.inverse_sqrt_schedule(0.1), np.float64(1), mu_dtype=mu_dtype)
    params = optax.tree.cast(PARAMS, dtype)
    with jax.enable_x64(x64):
        before = jax.eval_shape(tx.init, params)
        updates, after = jax.eval_shape(tx.update, params, before, params)

    assert after == before
    assert {leaf.dtype for leaf in jax.tree.leaves(updates)} == {jnp.dtype(dtype)}
    assert after.mu["heads"].dtype == (mu_dtype or jnp.float32)
    assert after.nu["heads"].dtype == jnp.float32


def test_a_frobenius_ball_adds_one_number_to_adams_state():
    ours, adam = (jax.jit(tx.init)(PARAMS) for tx in (fro_fwnadam(1, 1), optax.adam(1)))
    assert optax.tree.size(ours) == optax.tree.size(adam) + 3 * 3 + 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 0.0}, "radius is 0.0, but must be positive"),
        ({"radius": {"conv": 1.0, "heads": -1.0}}, "radius is -1.0"),
        ({"radius": float("nan")}, "radius is nan"),
        ({"radius": float("inf")}, "use `mask`"),
        ({"radius": None}, "must be a number"),
        ({"radius": np.ones(2)}, "must be a number"),
        ({"radius": optax.constant_schedule(1.0)}, "inject_hyperparams"),
        ({"radius": {"conv": 1.0}}, "radius does not match params"),
        ({"mask": {"head": True}}, "mask does not match params"),
        ({"mask": {"conv": "frozen", "heads": True}}, "mask holds 'frozen'"),
        ({"mask": True}, r"params\['conv'\]\['bias'\] has shape \(4,\)"),
        ({"axes": (1, -2)}, "distinct `axes`"),
        ({"axes": 7}, "distinct `axes`"),
        ({"axes": None}, "axes does not match params"),
        ({"ball": "spectral"}, "must be a Ball"),
        ({"learning_rate": -0.1}, "already point downhill"),
        ({"b1": 1.0}, "b1 is 1.0"),
        ({"b2": -0.1}, "b2 is -0.1"),
        ({"b1_decay": 0.0}, "b1_decay is 0.0"),
        ({"eps": 0.0}, "eps is 0.0"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jax.eval_shape(fro_fwnadam(**{"learning_rate": 0.1, "radius": 1.0, **options}).init, PARAMS)


def test_bad_parameters_are_refused():
    tx = fro_fwnadam(0.1, 1.0)
    state = jax.eval_shape(tx.init, PARAMS)
    with pytest.raises(ValueError, match=r"tx.update\(grads, state, params\)"):
        tx.update(PARAMS, state)
    with pytest.raises(ValueError, match="parameters that you differentiated"):
        tx.update({**PARAMS, "heads": np.ones((5, 4))}, state, PARAMS)
    with pytest.raises(TypeError, match=r"params\['ids'\] has type int32"):
        tx.init({"ids": np.ones((2, 2), np.int32)})


def test_lyapunov_radius_is_eq_18():
    assert optim.lyapunov_radius(contraction=0.2, heads=3, time_step=0.1) == pytest.approx(6)


@pytest.mark.parametrize("name", ["contraction", "heads", "time_step"])
def test_lyapunov_radius_refuses_zero(name):
    with pytest.raises(ValueError, match=f"{name} is 0"):
        optim.lyapunov_radius(**{name: 0})


def test_the_schedule_refuses_a_plateau_of_zero():
    with pytest.raises(ValueError, match="plateau is 0"):
        optim.inverse_sqrt_schedule(0.1, plateau=0)
