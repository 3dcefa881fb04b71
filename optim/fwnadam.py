"""The Fro-FWNAdam gradient transformation."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from optim.balls import Ball, divide, frobenius_ball, frobenius_norm, inner
from optim.constraints import leaf_constraints, check_radius


class FroFWNAdamState(NamedTuple):
    """Step count, NAdam's moments, and the part of past steps that each ball held back."""

    count: jax.Array
    mu: optax.Updates
    nu: optax.Updates
    offset: optax.Updates


def fro_fwnadam(
    learning_rate: optax.ScalarOrSchedule,
    radius: Any,
    *,
    mask: Any = None,
    axes: Any = (-2, -1),
    ball: Ball = frobenius_ball,
    b1: float = 0.9,
    b2: float = 0.999,
    eps: float = 1e-8,
) -> optax.GradientTransformation:
    """NAdam inside norm balls, kept there by Frank-Wolfe steps."""
    check_radius(radius)
    nadam = optax.scale_by_adam(b1, b2, eps, nesterov=True)

    def init(params: optax.Params) -> FroFWNAdamState:
        limits = leaf_constraints(params, radius, mask, axes)
        leaves, tree = jax.tree.flatten(params)
        offsets = [jnp.zeros_like(w) if c else None for w, c in zip(leaves, limits, strict=True)]
        return FroFWNAdamState(*nadam.init(params), tree.unflatten(offsets))

    def update(grads: Any, state: Any, params: Any = None) -> tuple[Any, FroFWNAdamState]:
        if params is None:
            raise ValueError("fro_fwnadam needs the parameters: call update(grads, state, params).")
        rate = learning_rate(state.count) if callable(learning_rate) else learning_rate
        directions, moments = nadam.update(grads, optax.ScaleByAdamState(*state[:3]))
        scales = optax.tree.bias_correction(moments.nu, b2, moments.count)

        def leaf(constraint: Any, w: Any, direction: Any, nu: Any, offset: Any) -> Any:
            if constraint is None:
                return -rate * direction, None
            old, direction, nu, offset = map(constraint.to_matrices, (w, direction, nu, offset))
            tau, scale = constraint.radius, jnp.sqrt(nu) + eps
            w = old * jnp.minimum(1, tau / ball.norm(old))
            pull = divide(4 * frobenius_norm(direction * scale), frobenius_norm(w))
            pull = jnp.where(frobenius_norm(offset) > 0, pull, 0)
            wish = (offset - rate * direction) * scale / (scale + rate * pull)
            edge = tau * ball.oracle(-wish) - w
            gamma = jnp.clip(divide(inner(wish, edge), inner(edge, edge)), 0, 1)
            step = jnp.where(ball.norm(w + wish) <= tau, wish, gamma * edge)
            return constraint.from_matrices(w - old + step), constraint.from_matrices(wish - step)

        tree = jax.tree.structure(params)
        columns = map(tree.flatten_up_to, (params, directions, scales, state.offset))
        rows = list(map(leaf, leaf_constraints(params, radius, mask, axes), *columns))
        steps, offsets = (tree.unflatten([row[i] for row in rows]) for i in range(2))
        return steps, FroFWNAdamState(*moments, offsets)

    return optax.GradientTransformation(init, update)
