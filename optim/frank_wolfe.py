"""One constrained step on matrices [..., M, N] (Eq. 26 to 28), and the Frank-Wolfe gap.

A step takes NAdam's move where that stays in the ball, and otherwise moves along the segment from
W to the oracle's point S. Done naively, this stalls at the wrong point: NAdam rescales each entry
of the gradient, and the ball then cancels the wrong part of it. So each step also carries a dual
variable, the force with which the ball pushes back, and rescales gradient and force together.
W rests only where the two cancel, which is the constrained optimum.
"""

import jax
import jax.numpy as jnp

from optim.balls import Ball, divide, frobenius_ball, frobenius_norm, inner
from optim.moments import Moments
from optim.sums import matrix_sums

_STIFFNESS = 0.25  # The offset rests at 4 ||W||. Shorter offsets converge more slowly.
_LONGEST_STEP = 1e6  # In radii. Far longer steps overflow when squared.


def initial_dual(weights: jax.Array, ball: Ball) -> jax.Array:
    """Zeros: a multiplier [..., 1, 1] for a Frobenius ball, an offset [..., M, N] for any other."""
    return jnp.zeros_like(frobenius_norm(weights) if ball == frobenius_ball else weights)


def constrained_step(
    weights: jax.Array,
    moments: Moments,
    dual: jax.Array,
    *,
    rate: jax.Array,
    radius: jax.Array,
    ball: Ball,
    resolution: float,
) -> tuple[jax.Array, jax.Array]:
    """Returns an update that leaves `weights` in the ball, and the next dual variable.

    Args:
        weights: W [..., M, N]. Each leading index has its own ball.
        moments: NAdam's moments, shaped like W.
        dual: From `initial_dual` or the last step.
        rate: eta, the learning rate.
        radius: tau.
        ball: The norm and its oracle.
        resolution: The relative spacing of the numbers in which the caller stores W.
    """
    rate = jnp.minimum(rate, _LONGEST_STEP * radius)
    if ball == frobenius_ball:
        return _multiplier_step(weights, moments, dual, rate, radius, resolution)
    reach, shrink = _fit(ball.norm(weights), radius, resolution)
    step, offset = _offset_step(shrink * weights, moments, dual, rate, reach, ball)
    return (shrink - 1) * weights + step, offset


def duality_gap(
    weights: jax.Array, gradient: jax.Array, radius: jax.Array, ball: Ball
) -> jax.Array:
    """<G, W - S> [..., 1, 1], where S is the oracle's point for G."""
    return inner(gradient, weights - radius * ball.oracle(gradient))


def _fit(norm: jax.Array, radius: jax.Array, resolution: float) -> tuple[jax.Array, jax.Array]:
    """The radius to aim at, and the factor that brings weights of this norm within it."""
    reach = jnp.maximum(radius - resolution * norm, 0)  # Leaves room to round W + update.
    return reach, jnp.where(norm > reach, reach / norm, 1)  # Algorithm 1, line 7: a start outside.


def _line_search(progress: jax.Array, squared_length: jax.Array) -> jax.Array:
    """The gamma in [0, 1] that brings gamma E closest to a move D, from <D, E> and <E, E>."""
    return jnp.clip(divide(progress, squared_length), 0, 1)


def _offset_step(
    weights: jax.Array,
    moments: Moments,
    offset: jax.Array,
    rate: jax.Array,
    radius: jax.Array,
    ball: Ball,
) -> tuple[jax.Array, jax.Array]:
    """The step in any ball: online Frank-Wolfe on ||theta - Z||^2, with Z = W + offset (Eq. 26).

    The offset is the part of past moves that the ball held back. A spring c * offset pulls Z
    towards W, so Z stays near the ball and follows an optimum that moves.
    """
    momentum, scale = moments.momentum, moments.scale
    spring = _STIFFNESS * divide(frobenius_norm(momentum), frobenius_norm(weights))
    spring = jnp.where(frobenius_norm(offset) > 0, spring, 0)
    move = (offset - rate * momentum / scale) / (1 + rate * spring / scale)  # Z - W
    edge = radius * ball.oracle(-move) - weights  # S - W, Eq. 27
    gamma = _line_search(inner(move, edge), inner(edge, edge))
    step = jnp.where(ball.norm(weights + move) <= radius, move, gamma * edge)  # Eq. 28
    return step, move - step


def _multiplier_step(
    weights: jax.Array,
    moments: Moments,
    multiplier: jax.Array,
    rate: jax.Array,
    radius: jax.Array,
    resolution: float,
) -> tuple[jax.Array, jax.Array]:
    """The step in a Frobenius ball.

    This ball can only push along -W, so one number, the Lagrange multiplier, holds its force.
    Every matrix below is a combination of W and the move D, so one pass over memory takes their
    inner products, we find the two coefficients, and a second pass writes the update.
    """

    def lagrangian_move(moments: Moments) -> tuple[jax.Array, jax.Array]:
        gain = 1 / (moments.scale + rate * multiplier)
        return gain, -rate * gain * (moments.momentum + multiplier * weights)

    gain, move = lagrangian_move(moments)  # P, and D, which aims at Z = W + D
    ww, wd, dd, slope = matrix_sums(weights**2, weights * move, move**2, weights * (gain * weights))
    radius, shrink = _fit(jnp.sqrt(ww), radius, resolution)
    norm = jnp.minimum(jnp.sqrt(ww), radius)  # From here on, W is shrink * weights.
    ww, wd = norm**2, shrink * wd

    # Eq. 27. D is tangent to a ball that binds, so we ask the oracle for the point along D + W / 2.
    stretch = divide(radius, jnp.sqrt(jnp.maximum(dd + wd + ww / 4, 0)))
    edge_w, edge_d = stretch / 2 - 1, stretch  # S - W = edge_w W + edge_d D
    gamma = _line_search(
        edge_w * wd + edge_d * dd, edge_w**2 * ww + 2 * edge_w * edge_d * wd + edge_d**2 * dd
    )
    excess = (norm - radius) * (norm + radius) + 2 * wd + dd  # ||Z||^2 - tau^2
    along_w = jnp.where(excess <= 0, 0, gamma * edge_w)  # Eq. 28
    along_d = jnp.where(excess <= 0, 1, gamma * edge_d)
    _, move = lagrangian_move(moments.afresh())  # Faster than storing D and reading it back.
    update = (shrink - 1 + shrink * along_w) * weights + along_d * move

    # One Newton step on 1 / ||Z|| = 1 / tau, which is nearly linear in the multiplier.
    target_norm = jnp.sqrt(jnp.maximum(ww + 2 * wd + dd, 0))
    overshoot = divide(excess, radius * (radius + target_norm))  # ||Z|| / tau - 1
    change = jnp.where(rate * radius > 0, divide(ww, slope) * overshoot / rate, 0)
    pushing = slope > 0  # No ball pushes on its centre.
    return update, jnp.where(pushing, jnp.maximum(multiplier + change, 0), 0)
