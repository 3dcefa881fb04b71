"""Contrastive alignment of two views of each node (AdvSynGNN section 3.4, App. I)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from advsyn_jax.candidates import Inputs
from gnn_core import ops, random
from gnn_core.model import Labels, Loss


class Negatives(NamedTuple):
    """The nodes that each anchor is pushed away from: K hard, 2K uniform and K in-batch ones.

    All anchors share the drawn nodes, so their similarities are one dense product.
    """

    hard: jax.Array  # [N, K]. Which of `Inputs.similar` are known to have another label.
    drawn: jax.Array  # [4K] nodes: K to stand in for missing hard ones, 2K uniform, K in-batch.
    allowed: jax.Array  # [N, 4K]. False for the anchor, its neighbours and its known class.


def draw_negatives(key: jax.Array, inputs: Inputs, labels: Labels) -> Negatives:
    """Draws the negatives of App. I. Only the given labels filter them."""
    graph, (size, k) = inputs.graph, inputs.usable.shape
    drawn = jnp.minimum((random.uniform(key, (4 * k,)) * size).astype(jnp.int32), size - 1)
    marks = (jnp.arange(size)[:, None] == drawn).astype(jnp.float32)
    near = sum(ops.spmm(p, graph.edges["weight"], marks) for p in (graph, graph.pattern.reverse()))
    same_class = labels.values @ labels.values[drawn].T
    others = inputs.similar.senders.reshape(size, k)
    shared = ops.edge_dot(inputs.similar, labels.values, labels.values).reshape(size, k)
    hard = inputs.usable & labels.known[:, None] & labels.known[others] & (shared == 0)
    allowed = near + same_class == 0  # Its self-loop makes an anchor near itself.
    return Negatives(hard, drawn, allowed)


def contrastive_loss(
    inputs: Inputs, view: jax.Array, other: jax.Array, negatives: Negatives, temperature: float
) -> Loss:
    """Eq. 9 for two views [N, D], with the sum over all nodes cut to `negatives`.

    Hard and uniform negatives come from the other view, in-batch ones from the anchors' own.
    """
    view, other = _unit(view), _unit(other)
    size, k = negatives.hard.shape
    against = jnp.concatenate([other[negatives.drawn[: 3 * k]], view[negatives.drawn[3 * k :]]])
    # Cosines are at most one, so subtracting it keeps every exponential in range.
    drawn = jnp.exp((view @ against.T - 1) / temperature) * negatives.allowed
    hard = jnp.exp((ops.edge_dot(inputs.similar, other, view).reshape(size, k) - 1) / temperature)
    total = drawn.sum(axis=1) + jnp.where(negatives.hard, hard - drawn[:, :k], 0).sum(axis=1)
    positive = ((view * other).sum(axis=1) - 1) / temperature
    return Loss((jnp.log(jnp.exp(positive) + total + 1e-30) - positive).sum(), size)


def _unit(x: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt((x * x).sum(axis=1, keepdims=True) + 1e-12)
