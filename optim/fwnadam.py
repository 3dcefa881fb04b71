"""Fro-FWNAdam as an optax transformation on pytrees, and its convergence certificate."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike

from optim import checks
from optim.balls import Ball, frobenius_ball
from optim.constraints import Constraint, leaf_constraints
from optim.frank_wolfe import constrained_step, duality_gap, initial_dual
from optim.moments import Moments, moment_rule, update_moments


class FroFWNAdamState(NamedTuple):
    """Adam's state, and the force with which each ball pushes back.

    Attributes:
        count: The number of updates so far.
        mu: The first moments, shaped like the parameters.
        nu: The second moments, shaped like the parameters, in float32 or wider.
        dual: For each leaf in flattening order: None if it is free, a Lagrange multiplier for
            each Frobenius ball, or an offset as large as the leaf for any other ball.
    """

    count: jax.Array  # type: ignore[assignment]  # Hides tuple.count, as optax's states do.
    mu: optax.Updates
    nu: optax.Updates
    dual: Any


def fro_fwnadam(
    learning_rate: optax.ScalarOrSchedule,
    radius: Any,
    *,
    mask: Any = None,
    axes: Any = (-2, -1),
    ball: Ball = frobenius_ball,
    b1: float = 0.9,
    b2: float = 0.999,
    b1_decay: float = 1.0,
    eps: float = 1e-8,
    mu_dtype: DTypeLike | None = None,
) -> optax.GradientTransformation:
    """NAdam that keeps weights inside norm balls by Frank-Wolfe steps (LDC-GAT, section 5).

    While no ball binds, this is `optax.nadam`. Where NAdam's move would leave a ball,

        S = argmin over the ball of <direction, S>      (Eq. 27)
        W = W + gamma (S - W),   0 <= gamma <= 1        (Eq. 28)

    so every iterate is feasible. A weight that starts outside is rescaled by the first update.
    Put it last in a chain, since anything that changes its updates can undo that, and pass
    `params` to `update`. docs/optimizer.md has the full rule and its departures from the paper.

    `radius`, `mask` and `axes` each take one value for all leaves, or a pytree with the structure
    of the parameters or of a prefix of them. `mask` and `axes` also take a function from the
    parameters to such a pytree.

    Args:
        learning_rate: eta, a number or a schedule. `inverse_sqrt_schedule` is the paper's.
        radius: tau, the bound on each norm. `lyapunov_radius` is the paper's.
        mask: Which leaves are constrained; by default those with two or more axes. The others
            take NAdam's plain step.
        axes: The axes that one ball spans, or "all". Each index of the remaining axes has a ball
            of its own, so by default a leaf [H, F, D] has one for each head.
        ball: The norm and its oracle. It sees the last of `axes` as columns, the rest as rows.
        b1: The decay of the first moment.
        b2: The decay of the second moment.
        b1_decay: lambda of Eq. 24: step t uses b1 * b1_decay^(t - 1).
        eps: Added to the root of the second moment.
        mu_dtype: The type in which to store the first moment; by default float32 or wider.

    Example:
        The point of the unit ball nearest to (3, 4):

        >>> tx = fro_fwnadam(learning_rate=0.1, radius=1.0)
        >>> weights = jnp.zeros((1, 2))
        >>> state, update = tx.init(weights), jax.jit(tx.update)
        >>> for _ in range(200):
        ...     updates, state = update(weights - jnp.array([3.0, 4.0]), state, weights)
        ...     weights = optax.apply_updates(weights, updates)
        >>> [round(weight, 3) for weight in weights[0].tolist()]
        [0.6, 0.8]
    """
    checks.check_balls(radius, ball)
    checks.check_step(learning_rate, b1=b1, b2=b2, b1_decay=b1_decay, eps=eps)

    def init(params: optax.Params) -> FroFWNAdamState:
        checks.check_floating(params)
        nu = jax.tree.map(lambda leaf: jnp.zeros_like(leaf, _working_dtype(leaf)), params)
        constraints = leaf_constraints(params, radius, mask, axes)
        dual = tuple(
            None if constraint is None else initial_dual(constraint.to_matrices(zeros), ball)
            for constraint, zeros in zip(constraints, jax.tree.leaves(nu), strict=True)
        )
        return FroFWNAdamState(
            count=jnp.zeros((), jnp.int32),
            mu=optax.tree.zeros_like(nu, dtype=mu_dtype),
            nu=nu,
            # optax.tree_map_params probes init with no leaves, and needs a leaf here to skip it.
            dual=dual or jnp.zeros(()),
        )

    def update(
        updates: optax.Updates, state: Any, params: optax.Params | None = None
    ) -> tuple[optax.Updates, FroFWNAdamState]:
        checks.check_gradients(updates, params)
        count = jnp.asarray(optax.safe_increment(state.count))
        rate = learning_rate(state.count) if callable(learning_rate) else learning_rate
        rule = moment_rule(count, b1, b2, b1_decay, eps)

        tree: Any = jax.tree.structure(params)
        leaves = zip(*map(jax.tree.leaves, (params, updates, state.mu, state.nu)), strict=True)
        constraints = leaf_constraints(params, radius, mask, axes)
        steps, mus, nus, duals = [], [], [], []
        for index, (weights, gradient, mu, nu) in enumerate(leaves):
            moments = update_moments(gradient, mu, nu, rule)
            step, dual = _step(weights, moments, state.dual[index], rate, constraints[index], ball)
            steps.append(step.astype(jnp.result_type(weights)))
            mus.append(moments.mu.astype(mu.dtype))
            nus.append(moments.nu)
            duals.append(dual)
        return tree.unflatten(steps), FroFWNAdamState(
            count, tree.unflatten(mus), tree.unflatten(nus), tuple(duals) or state.dual
        )

    return optax.GradientTransformation(init, update)


def frank_wolfe_gap(
    grads: optax.Updates,
    params: optax.Params,
    radius: Any,
    *,
    mask: Any = None,
    axes: Any = (-2, -1),
    ball: Ball = frobenius_ball,
) -> jax.Array:
    """Sums <G, W - S> over all balls, where S is the oracle's point for the gradient G.

    At feasible parameters the gap is zero exactly when the constrained leaves are stationary. For
    a convex loss it bounds how much those leaves could still lower it. Free leaves do not count.
    `radius`, `mask`, `axes` and `ball` are as in `fro_fwnadam`.

    Example:
        >>> grads = jnp.array([[-3.0, 0.0]])
        >>> float(frank_wolfe_gap(grads, jnp.array([[0.0, 0.0]]), radius=2.0))
        6.0
        >>> float(frank_wolfe_gap(grads, jnp.array([[2.0, 0.0]]), radius=2.0))
        0.0
    """
    checks.check_balls(radius, ball)
    checks.check_gradients(grads, params)
    constraints = leaf_constraints(params, radius, mask, axes)
    gap = jnp.zeros(())
    for constraint, *pair in zip(constraints, *map(jax.tree.leaves, (params, grads)), strict=True):
        if constraint is not None:
            weights, gradient = (constraint.to_matrices(x.astype(_working_dtype(x))) for x in pair)
            gap += duality_gap(weights, gradient, jnp.asarray(constraint.radius), ball).sum()
    return gap


def _step(
    weights: jax.Array,
    moments: Moments,
    dual: Any,
    rate: jax.typing.ArrayLike,
    constraint: Constraint | None,
    ball: Ball,
) -> tuple[jax.Array, jax.Array | None]:
    """One leaf's update and next dual variable."""
    dtype = moments.nu.dtype
    rate = jnp.asarray(rate, dtype)
    if constraint is None:
        return -rate * moments.momentum / moments.scale, None
    update, dual = constrained_step(
        constraint.to_matrices(weights.astype(dtype)),
        moments.map(constraint.to_matrices),
        dual,
        rate=rate,
        radius=jnp.asarray(constraint.radius, dtype),
        ball=ball,
        resolution=float(jnp.finfo(weights.dtype).eps),
    )
    return constraint.from_matrices(update), dual


def _working_dtype(leaf: jax.Array) -> jnp.dtype:
    """At least float32: in bfloat16, 0.999 * v rounds back to v."""
    return jnp.promote_types(jnp.result_type(leaf), jnp.float32)
