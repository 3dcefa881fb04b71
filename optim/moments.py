"""NAdam's moment estimates (Eq. 24 and 25)."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

_GRADIENT_LIMIT = 1e15  # Its square, and a sum of 1e8 such squares, are finite in float32.


class MomentRule(NamedTuple):
    """The scalar weights of one step, computed once and shared by all leaves."""

    b1: ArrayLike
    b2: ArrayLike
    eps: ArrayLike
    mu_weight: ArrayLike
    gradient_weight: ArrayLike
    nu_weight: ArrayLike


class Moments(NamedTuple):
    """What NAdam knows of one leaf's gradient. Its plain step is -eta * momentum / scale."""

    gradient: jax.Array
    mu: jax.Array
    nu: jax.Array
    rule: MomentRule

    @property
    def momentum(self) -> jax.Array:
        """m~."""
        return self.rule.mu_weight * self.mu + self.rule.gradient_weight * self.gradient

    @property
    def scale(self) -> jax.Array:
        """sqrt(v^) + eps."""
        return jnp.sqrt(self.rule.nu_weight * self.nu) + self.rule.eps

    def map(self, view: Callable[[jax.Array], jax.Array]) -> "Moments":
        """The same moments, with each array rearranged by `view`."""
        return Moments(view(self.gradient), view(self.mu), view(self.nu), self.rule)

    def afresh(self) -> "Moments":
        """The same moments, for a second pass that XLA must recompute rather than store."""
        return self._replace(rule=jax.lax.optimization_barrier(self.rule))


def update_moments(gradient: jax.Array, mu: jax.Array, nu: jax.Array, rule: MomentRule) -> Moments:
    """Folds a gradient into m and v, in v's precision."""
    rule = MomentRule(*(jnp.asarray(weight, nu.dtype) for weight in rule))
    gradient = jnp.clip(gradient.astype(nu.dtype), -_GRADIENT_LIMIT, _GRADIENT_LIMIT)
    mu = rule.b1 * mu.astype(nu.dtype) + (1 - rule.b1) * gradient
    nu = rule.b2 * nu + (1 - rule.b2) * gradient**2
    return Moments(gradient, mu, nu, rule)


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
        nu_weight=1 / (1 - b2**t),
    )
