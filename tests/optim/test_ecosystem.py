"""The optimiser inside optax's wrappers, JAX's transformations and the neural network libraries."""

import functools
import pathlib
import subprocess
import sys

import equinox as eqx
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec

import optim
from optim import fro_fwnadam

RATE, RADIUS = 0.2, 1.0
TX = fro_fwnadam(RATE, RADIUS)
PARAMS = {
    "kernel": np.random.default_rng(0).normal(size=(4, 8, 4)).astype(np.float32),
    "bias": np.ones(4, np.float32),
}


def gradient(params):
    return jax.tree.map(lambda x: jnp.sin(x) - 2 * x, params)  # Outwards, so the balls bind.


def step(tx, params, state):
    updates, state = tx.update(gradient(params), state, params)
    return optax.apply_updates(params, updates), state


def train(tx, params=PARAMS, steps=4):
    return jax.lax.fori_loop(
        0, steps, lambda _, carry: step(tx, *carry), (params, tx.init(params))
    )[0]


def assert_close(got, want):
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-5), got, want)


@pytest.fixture(scope="module")
def plain():
    return jax.jit(functools.partial(train, TX))(PARAMS)


WRAPPED = {
    "chain": optax.chain(optax.clip_by_global_norm(1e3), TX),
    "multi_transform": optax.multi_transform(
        {"ball": TX, "free": optax.nadam(RATE), "unused": TX}, {"kernel": "ball", "bias": "free"}
    ),
    "masked": optax.chain(
        optax.masked(optax.nadam(RATE), {"kernel": False, "bias": True}),
        optax.masked(
            fro_fwnadam(RATE, {"kernel": RADIUS, "bias": 9.0}), {"kernel": True, "bias": False}
        ),
    ),
    "inject_hyperparams": optax.inject_hyperparams(fro_fwnadam)(RATE, RADIUS),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_wrappers_change_nothing(name, plain):
    assert_close(jax.jit(functools.partial(train, WRAPPED[name]))(PARAMS), plain)


def test_multi_steps_takes_one_step_in_three(plain):
    assert_close(jax.jit(lambda: train(optax.MultiSteps(TX, 3), steps=12))(), plain)


def test_an_injected_radius_can_shrink():
    tx = optax.inject_hyperparams(fro_fwnadam)(0.01, optax.linear_schedule(2.0, 0.5, 3))
    norms = np.linalg.norm(jax.jit(lambda: train(tx))()["kernel"], axis=(1, 2))
    assert 0.45 < norms.min() <= norms.max() <= 0.5 * (1 + 1e-5)


def test_a_transformation_placed_after_it_can_leave_the_ball():
    def largest_norm(*parts):
        kernel = jax.jit(lambda: train(optax.chain(*parts)))()["kernel"]
        return np.linalg.norm(kernel, axis=(1, 2)).max()

    decay = optax.add_decayed_weights(0.1)
    assert largest_norm(decay, TX) <= RADIUS * (1 + 1e-5) < 1.05 * RADIUS < largest_norm(TX, decay)


def test_tree_map_params_reaches_the_moments():
    tx = fro_fwnadam(RATE, RADIUS, mask={"kernel": True, "bias": False})
    names = {"kernel": "k", "bias": "b"}
    state = optax.tree_map_params(tx, lambda _, name: name, tx.init(PARAMS), names)
    assert state.mu == state.nu == names


@pytest.mark.parametrize(
    "transform", [lambda f: jax.jit(jax.vmap(f)), jax.pmap], ids=["vmap", "pmap"]
)
def test_mapped_runs_are_independent(transform, plain):
    stacked = jax.tree.map(lambda x: np.stack([x, -x] * 2)[: jax.local_device_count()], PARAMS)
    got = transform(functools.partial(train, TX))(stacked)
    assert_close(got, jax.tree.map(lambda x: np.stack([x, -x] * 2)[: len(got["bias"])], plain))


def test_a_run_can_be_differentiated_by_its_learning_rate():
    @jax.jit
    def outcome(rate):
        return jnp.sin(train(fro_fwnadam(rate, 6.0), steps=2)["kernel"]).sum()

    difference = float(outcome(0.051) - outcome(0.049)) / 0.002
    assert float(jax.grad(outcome)(0.05)) == pytest.approx(difference, rel=0.01)


@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit])
@pytest.mark.parametrize(
    "spec", [PartitionSpec("x"), PartitionSpec(None, "x"), PartitionSpec(None, None, "x")]
)
def test_sharded_parameters_give_the_same_run(axis_type, spec, plain):
    mesh = jax.make_mesh((4,), ("x",), axis_types=(axis_type,), devices=jax.devices("cpu"))
    with jax.set_mesh(mesh):
        params = {**PARAMS, "kernel": jax.device_put(PARAMS["kernel"], NamedSharding(mesh, spec))}
        got = jax.jit(functools.partial(train, TX))(params)
    assert got["kernel"].sharding.is_equivalent_to(params["kernel"].sharding, 3)
    assert_close(got, plain)


@pytest.mark.parametrize("ball", [optim.frobenius_ball, optim.spectral_ball])
def test_two_steps_a_checkpoint_and_two_steps_are_four_steps(ball, tmp_path):
    tx = fro_fwnadam(optim.inverse_sqrt_schedule(RATE), RADIUS, ball=ball, mu_dtype=jnp.bfloat16)
    advance = jax.jit(lambda carry: step(tx, *carry), donate_argnums=0)
    start = jax.jit(lambda params: (params, tx.init(params)))

    halfway = advance(advance(start(PARAMS)))
    assert np.any(halfway[1].dual[1] != 0)
    with ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "saved", halfway)
        checkpointer.wait_until_finished()
        restored = checkpointer.restore(tmp_path / "saved", start(PARAMS))

    got, want = (advance(advance(carry)) for carry in (restored, halfway))
    jax.tree.map(functools.partial(np.testing.assert_array_equal, strict=True), got, want)


def assert_on_the_boundary(kernel):
    assert 0.8 * RADIUS < np.linalg.norm(kernel) <= RADIUS * (1 + 1e-5)


def test_linen_with_partitioned_parameters():
    init = nn.with_partitioning(nn.initializers.ones, (None, "model"))
    params = jax.jit(nn.Dense(4, kernel_init=init).init)(jax.random.key(0), jnp.ones(3))
    assert_on_the_boundary(jax.jit(functools.partial(train, TX))(params)["params"]["kernel"].value)


def test_nnx():
    # Flax 0.12.12 cannot import NNX under JAX 0.12.2.
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
    model = nnx.Linear(3, 4, kernel_init=nnx.initializers.ones, rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, TX, wrt=nnx.Param)

    @nnx.jit
    def train_step(model, optimizer):
        optimizer.update(model, nnx.grad(lambda model: -model(jnp.ones(3)).sum())(model))

    for _ in range(3):
        train_step(model, optimizer)
    assert_on_the_boundary(model.kernel[...])


def test_equinox_with_a_mask_that_is_a_callable_module():
    model = eqx.nn.MLP(3, 4, width_size=4, depth=1, key=jax.random.key(0))
    params = eqx.filter(model, eqx.is_array)
    mask = jax.tree.map(lambda leaf: leaf.shape == (4, 3), params)

    layers = jax.jit(functools.partial(train, fro_fwnadam(RATE, RADIUS, mask=mask)))(params).layers

    assert_on_the_boundary(layers[0].weight)
    assert np.linalg.norm(layers[1].weight) > 2 * RADIUS


def test_importing_it_loads_nothing_beyond_optax():
    script = (
        "import sys, optax; before = set(sys.modules); import optim;"
        "added = {name.split('.')[0] for name in set(sys.modules) - before};"
        "print(*added - sys.stdlib_module_names)"
    )
    root = pathlib.Path(optim.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).split() == [b"optim"]
