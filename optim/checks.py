"""Refuses bad arguments, naming the cause and a remedy. Traced values cannot be read, and pass."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from optim.balls import Ball


def check_balls(radius: Any, ball: Any) -> None:
    """Requires a `Ball`, and a positive, finite number at every leaf of `radius`."""
    if not isinstance(ball, Ball):
        raise TypeError(
            f"ball is {ball!r}, but must be a Ball: frobenius_ball, spectral_ball, nuclear_ball, "
            "group_sparse_ball or your own Ball(norm, oracle)."
        )
    for value in jax.tree.leaves(radius) or [radius]:
        if value is None or callable(value) or isinstance(value, str) or np.ndim(value) != 0:
            raise TypeError(
                f"radius holds {value!r}, but must be a number or a pytree of numbers. "
                "To schedule it, use optax.inject_hyperparams."
            )
        rule = "positive and finite. To leave a leaf unconstrained, use `mask`"
        _require("radius", value, lambda x: 0 < x < np.inf, rule)


def check_step(learning_rate: Any, *, b1: Any, b2: Any, b1_decay: Any, eps: Any) -> None:
    """Requires NAdam's hyperparameters to lie in their ranges."""
    if not callable(learning_rate):
        rule = "zero or more. The updates already point downhill"
        _require("learning_rate", learning_rate, lambda x: x >= 0, rule)
    _require("b1", b1, lambda x: 0 <= x < 1, "in [0, 1). Try 0.9")
    _require("b2", b2, lambda x: 0 <= x < 1, "in [0, 1). Try 0.999")
    _require("b1_decay", b1_decay, lambda x: 0 < x <= 1, "in (0, 1]. Use 1 for no decay")
    _require("eps", eps, lambda x: x > 0, "positive, or a zero gradient gives 0 / 0. Try 1e-8")


def check_floating(params: optax.Params) -> None:
    """Requires every parameter to be real and floating point."""
    for path, leaf in jax.tree.leaves_with_path(params):
        if not jnp.issubdtype(jnp.result_type(leaf), jnp.floating):
            raise TypeError(
                f"params{jax.tree_util.keystr(path)} has type {jnp.result_type(leaf)}, but "
                "fro_fwnadam trains real floating-point arrays. Cast it or filter it out."
            )


def check_gradients(grads: optax.Updates, params: optax.Params | None) -> None:
    """Requires parameters, and gradients of the same structure and shapes."""
    if params is None:
        raise ValueError(
            "params is missing, but a step inside a ball depends on where the weights are. "
            "Call tx.update(grads, state, params)."
        )
    if _layout(grads) != _layout(params):
        raise ValueError(
            f"The gradients have shapes {jax.tree.map(jnp.shape, grads)}, but params have "
            f"{jax.tree.map(jnp.shape, params)}. Pass the parameters that you differentiated."
        )


def _layout(tree: optax.Params) -> tuple[Any, list[tuple[int, ...]]]:
    return jax.tree.structure(tree), [jnp.shape(leaf) for leaf in jax.tree.leaves(tree)]


def _require(name: str, value: Any, holds: Callable[[Any], bool], rule: str) -> None:
    if not isinstance(value, jax.core.Tracer) and not holds(float(value)):
        raise ValueError(f"{name} is {value}, but must be {rule}.")
