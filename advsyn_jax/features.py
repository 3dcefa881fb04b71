"""Feature synthesis (AdvSynGNN section 3.3)."""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp

from gnn_core import Graph, ops
from gnn_core.layers import Dropout, Features, Linear


class EdgeToNode(nn.Module):
    """Eq. 5-6, `GeLU(mean_j (W e_ij + b))`, with each feature averaged where it is not NaN."""

    width: int

    @nn.compact
    def __call__(self, graph: Graph, weights: jax.Array, features: jax.Array) -> jax.Array:
        """Maps weights [E] and features [E, F] to [N, width]. Zero for an isolated node."""
        observed = weights[:, None] * ~jnp.isnan(features)
        totals = ops.sum_edges(graph, observed * jnp.nan_to_num(features))
        counts = ops.sum_edges(graph, observed)
        means = totals / jnp.where(counts > 0, counts, 1)  # W is linear, so it can follow the mean.
        return nn.gelu(Linear(self.width)(means)) * (counts > 0).any(axis=-1, keepdims=True)


class MultiScale(nn.Module):
    """`GeLU(X_MS W + b)` for `X_MS = [X || A X || ... || A^K X]` (Eq. 7-8).

    It is computed as `X W_0 + A (X W_1 + A (...))`, which never builds X_MS, propagates `width`
    columns only, and keeps sparse features sparse. With no hops it is an MLP's hidden layer.
    """

    width: int
    hops: int  # K
    dropout: float = 0.0

    @nn.compact
    def __call__(
        self, graph: Graph, weights: jax.Array, x: Sequence[Features], train: bool = False
    ) -> jax.Array:
        """Maps weights [E], normalised here by Eq. 4, and the column blocks of X to [N, width]."""
        dropout, scales = Dropout(self.dropout), self.hops + 1
        projected = [Linear(scales * self.width, use_bias=False)(dropout(b, train)) for b in x]
        *terms, h = jnp.split(sum(projected[1:], projected[0]), scales, axis=1)
        adjacency = ops.normalize(graph, weights)
        for term in reversed(terms):
            h = term + ops.spmm(graph, adjacency, h)
        return nn.gelu(h + self.param("bias", nn.initializers.zeros, (self.width,)))
