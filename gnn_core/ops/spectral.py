"""The spectral norm of a weighted adjacency matrix, and clipping it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from gnn_core.ops import varying
from gnn_core.ops.checks import Edges, check_shape, pattern_of
from gnn_core.ops.products import spmm

_FLOOR = 1e-12  # Keeps the iterate positive on every node, as the upper bound requires.


class SpectralNorm(NamedTuple):
    """Two numbers with the norm between them."""

    estimate: jax.Array
    bound: jax.Array


def spectral_norm(graph: Edges, weights: jax.Array, *, steps: int = 10) -> SpectralNorm:
    """Brackets the largest singular value of A by power iteration on `A^T A` (AdvSynGNN B.5).

    Power iteration approaches the norm from below, which proves nothing about convergence. But
    for any positive v, `max_i (A^T A v)_i / v_i` is at least the squared norm (Collatz-Wielandt),
    so the same iterates give an upper bound. Weights [E] count by their absolute values; a
    matrix with negative weights has a norm no larger than that.
    """
    pattern = pattern_of(graph)
    check_shape("weights", weights, (pattern.num_edges,))
    weights = jnp.abs(weights).astype(jnp.promote_types(weights.dtype, jnp.float32))
    unit = jax.lax.stop_gradient(jnp.max(weights, initial=_FLOOR))  # So that nothing overflows.

    def iterate(v: jax.Array, _: None) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
        image = spmm(pattern.reverse(), weights / unit, spmm(pattern, weights / unit, v))
        below = (v * image).sum() / jnp.maximum((v * v).sum(), _FLOOR)
        above = jnp.max(image / v, initial=0)
        return image / jnp.max(image, initial=_FLOOR) + _FLOOR, (below, above)

    start = varying.like(jnp.ones((pattern.num_senders, 1), weights.dtype), (pattern, weights))
    _, squares = jax.lax.scan(iterate, start, length=steps)
    return SpectralNorm(*(unit * jnp.sqrt(jnp.maximum(x[-1], _FLOOR)) for x in squares))


def clip_scale(norm: SpectralNorm, ceiling: float, *, epsilon: float = 1e-4) -> jax.Array:
    """The factor `min(1, 1 / (nu + epsilon))` by which AdvSynGNN Eq. 35 shrinks A.

    nu is the estimate, raised where the bound leaves room for `ceiling * ||A||` to pass
    `sqrt(ceiling)`. The contraction of Lemma B.2 then holds however few steps were taken.
    """
    nu = jnp.maximum(norm.estimate, ceiling**0.5 * norm.bound)
    return jnp.minimum(1, 1 / (nu + epsilon))
