"""Accuracy on scikit-learn's digits: `python -m benchmarks.optimizer.digits mlp|conv|deep`.

Each optimiser tries the same learning rates on the same seeds, and validation accuracy chooses both
the rate and the step. A seed fixes the 60 / 20 / 20 split, the initial weights and the batches.
Each kernel is one ball. `deep` instead shows every rate, up to those at which Adam fails.
"""

import argparse
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.datasets import load_digits

from benchmarks.optimizer.contenders import CONTENDERS
from benchmarks.optimizer.table import print_table
from optim import lyapunov_radius

STEPS, BATCH, STEPS_PER_CHECK, SEEDS = 500, 64, 10, 5
RATES = (0.001, 0.003, 0.01, 0.03, 0.1)
HIGH_RATES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
DEEP_RADIUS = 4.0  # Half the initial norm of a 64 x 64 kernel.
GOAL = 0.95  # The validation accuracy to which steps are counted.


class Net(nn.Module):
    """Strided 3 x 3 convolutions, dense layers, then residual blocks; no normalisation."""

    channels: tuple[int, ...]
    widths: tuple[int, ...]
    residual_blocks: int = 0

    @nn.compact
    def __call__(self, images: jax.Array) -> jax.Array:
        """Maps images [N, 8, 8, 1] to logits [N, 10]."""
        x, init = images, nn.initializers.he_normal()
        for channels in self.channels:
            x = nn.relu(nn.Conv(channels, (3, 3), strides=2, kernel_init=init)(x))
        x = x.reshape(len(x), -1)
        for width in self.widths:
            x = nn.relu(nn.Dense(width, kernel_init=init)(x))
        if self.residual_blocks:
            x = nn.Dense(64)(x)
        for _ in range(self.residual_blocks):
            x += nn.Dense(64)(nn.relu(x))
        return nn.Dense(10)(x)


MODELS = {"mlp": Net((), (64,)), "conv": Net((16, 32), ()), "deep": Net((), (), 8)}


class Runs(NamedTuple):
    """One optimiser at one rate. Each array has a leading axis of seeds."""

    valid: jax.Array  # The accuracy at each check.
    test: jax.Array  # The accuracy at the check that was best on validation.
    norms: Any  # Of each final parameter leaf.


@functools.partial(jax.jit, static_argnums=(0, 1))
def _train(
    model: Net, factory: Callable[..., Any], rate: float, radius: Any, data: Any, seed: int
) -> Runs:
    images, labels = data
    split_key, init_key, batch_key = jax.random.split(jax.random.key(seed), 3)
    order, fifth = jax.random.permutation(split_key, len(labels)), len(labels) // 5
    valid, test, train = jnp.split(order, [fifth, 2 * fifth])
    tx = factory(rate, radius, axes="all")

    def loss(params: Any, rows: jax.Array) -> jax.Array:
        logits = model.apply(params, images[rows])
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels[rows]).mean()

    def step(carry: Any, rows: jax.Array) -> tuple[Any, None]:
        params, state = carry
        updates, state = tx.update(jax.grad(loss)(params, rows), state, params)
        return (optax.apply_updates(params, updates), state), None

    def check(carry: Any, batches: jax.Array) -> tuple[Any, list[jax.Array]]:
        carry, _ = jax.lax.scan(step, carry, batches)
        logits = [jnp.asarray(model.apply(carry[0], images[rows])) for rows in (valid, test)]
        return carry, [
            jnp.mean(z.argmax(-1) == labels[rows])
            for z, rows in zip(logits, (valid, test), strict=True)
        ]

    params = model.init(init_key, images[:1])
    batches = jax.random.choice(
        batch_key, train, (STEPS // STEPS_PER_CHECK, STEPS_PER_CHECK, BATCH)
    )
    (params, _), (on_valid, on_test) = jax.lax.scan(check, (params, tx.init(params)), batches)
    return Runs(on_valid, on_test[on_valid.argmax()], jax.tree.map(jnp.linalg.norm, params))


@functools.cache
def _data() -> tuple[jax.Array, jax.Array]:
    pixels, labels = load_digits(return_X_y=True)
    return jnp.asarray(pixels.reshape(-1, 8, 8, 1) / 16), jnp.asarray(labels)


def sweep(model: Net, name: str, radius: Any, rates: Sequence[float]) -> dict[float, Runs]:
    """Trains the contender `name` at each rate, on every seed."""

    def runs(rate: float) -> Runs:
        each = [
            _train(model, CONTENDERS[name], rate, radius, _data(), seed) for seed in range(SEEDS)
        ]
        return jax.tree.map(lambda *arrays: np.stack(arrays), *each)

    return {rate: runs(rate) for rate in rates}


def best_rate(results: dict[float, Runs]) -> float:
    return max(results, key=lambda rate: float(results[rate].valid.max(axis=1).mean()))


def half_of_adams_norms(adam: dict[float, Runs]) -> Any:
    """A radius for each leaf that binds: half the norm at which tuned Adam ends."""
    return jax.tree.map(lambda norms: float(norms.mean()) / 2, adam[best_rate(adam)].norms)


def accuracy(runs: Runs) -> str:
    return f"{100 * runs.test.mean():.1f} ± {100 * runs.test.std(ddof=1):.1f}"


def steps_to_goal(runs: Runs) -> str:
    reached = runs.valid >= GOAL
    if not reached.any(axis=1).all():
        return f"missed by {np.sum(~reached.any(axis=1))} of {SEEDS}"
    return f"{STEPS_PER_CHECK * (reached.argmax(axis=1) + 1).mean():.0f}"


def tuned_rows(model: Net) -> Iterator[list[str]]:
    def row(name: str, radius: str, results: dict[float, Runs]) -> list[str]:
        rate = best_rate(results)
        cells = [f(results[at]) for at in (rate, 0.01) for f in (accuracy, steps_to_goal)]
        return [name, radius, f"{rate:g}", *cells]

    loose = lyapunov_radius()
    adam = sweep(model, "Adam", loose, RATES)
    yield row("Adam", "none", adam)
    yield row("AdamW", "none", sweep(model, "AdamW", loose, RATES))
    yield row("Fro-FWNAdam", f"{loose:g}", sweep(model, "Fro-FWNAdam", loose, RATES))
    for name in ("Adam, projected", "Fro-FWNAdam"):
        yield row(name, "binding", sweep(model, name, half_of_adams_norms(adam), RATES))


def high_rate_rows(model: Net) -> Iterator[list[str]]:
    for name in CONTENDERS:
        yield [name, *map(accuracy, sweep(model, name, DEEP_RADIUS, HIGH_RATES).values())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    choice = parser.parse_args().model
    if choice == "deep":
        print_table(["Test % at rate", *map(str, HIGH_RATES)], high_rate_rows(MODELS[choice]))
    else:
        header = [
            "Optimiser",
            "Radius",
            "Tuned rate",
            "Test %",
            "Steps",
            "Test % at 0.01",
            "Steps at 0.01",
        ]
        print_table(header, tuned_rows(MODELS[choice]))
