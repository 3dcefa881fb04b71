"""NAdam's moment estimates (Eq. 24 and 25)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

_GRADIENT_LIMIT = 1e15  # Its square, and a sum of 1e8 such squares, are finite in float32.


class Estimate(NamedTuple):
    """What NAdam knows of one leaf's gradient. Its plain step is -eta * momentum / scale."""

    momentum: jax.Array  # m~
    scale: jax.Array  # sqrt(v^) + eps


class MomentRule(NamedTuple):
    """The scalar weights of one step, computed once and shared by all leaves."""

    b1: ArrayLike
    b2: ArrayLike
    eps: ArrayLike
    mu_weight: ArrayLike
    gradient_weight: ArrayLike
    nu_weight: ArrayLike

    def apply(
        self, gradient: jax.Array, mu: jax.Array, nu: jax.Array
    ) -> tuple[Estimate, jax.Array, jax.Array]:
        """Folds a gradient into m and v. Returns the estimate, in v's precision, then m and v."""
        weights = (jnp.asarray(weight, nu.dtype) for weight in self)
        b1, b2, eps, mu_weight, gradient_weight, nu_weight = weights
        gradient = jnp.clip(gradient.astype(nu.dtype), -_GRADIENT_LIMIT, _GRADIENT_LIMIT)
        average = b1 * mu.astype(nu.dtype) + (1 - b1) * gradient
        nu = b2 * nu + (1 - b2) * gradient**2
        momentum = mu_weight * average + gradient_weight * gradient
        return Estimate(momentum, nu_weight * jnp.sqrt(nu) + eps), average.astype(mu.dtype), nu


def moment_rule(step: jax.Array, b1: float, b2: float, b1_decay: float, eps: float) -> MomentRule:
    """The rule of step t = 1, 2, ..., whose momentum coefficient is b_t = b1 * b1_decay^(t - 1).

        m  = b_t m + (1 - b_t) g                v  = b2 v + (1 - b2) g^2
        m~ = b_(t+1) m / (1 - B_(t+1)) + (1 - b_t) g / (1 - B_t)
        v^ = v / (1 - b2^t)

    B_t = b_1 ... b_t is the weight that m's initial zero still has. Eq. 25 divides by 1 - b_t
    instead, which inflates a steady gradient tenfold at b_t = 0.9.
    """
    t = step.astype(float)
    now, following = b1 * b1_decay ** (t - 1), b1 * b1_decay**t
    product = b1**t * b1_decay ** (t * (t - 1) / 2)
    return MomentRule(
        b1=now,
        b2=b2,
        eps=eps,
        mu_weight=following / (1 - product * following),
        gradient_weight=(1 - now) / (1 - product),
        nu_weight=jax.lax.rsqrt(1 - b2**t),
    )
