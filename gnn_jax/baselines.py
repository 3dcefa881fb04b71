"""Classic networks, on the same operations as the two methods.

Each layer multiplies by its weights before it aggregates, so sparse features stay sparse.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from gnn_core import Graph, add_self_loops, ops
from gnn_core.layers import Dropout, Features, GraphAttention, Linear, head_width
from gnn_core.model import Labels, Model, Output


class Stack(Model):
    """Dropout, a layer and an activation, repeated. The last layer gives the logits."""

    width: int = 64
    layers: int = 2
    dropout: float = 0.5

    def layer(self, graph: Graph, x: Features, width: int, last: bool, train: bool) -> jax.Array:
        raise NotImplementedError

    def activate(self, x: jax.Array) -> jax.Array:
        return nn.relu(x)

    @nn.compact
    def __call__(
        self, graph: Graph, labels: Labels | None = None, *, train: bool = False
    ) -> Output:
        x, dropout = graph.nodes["x"], Dropout(self.dropout)
        for _ in range(self.layers - 1):
            x = self.activate(self.layer(graph, dropout(x, train), self.width, False, train))
        scores = self.layer(graph, dropout(x, train), self.outputs, True, train)
        return Output(scores, embeddings=x if self.layers > 1 else scores)

    def add_bias(self, x: jax.Array) -> jax.Array:
        return x + Bias()(x.shape[1])


class Bias(nn.Module):
    """A learned vector that starts at zero."""

    @nn.compact
    def __call__(self, width: int) -> jax.Array:
        return self.param("bias", nn.initializers.zeros, (width,))


class MLP(Stack):
    """Ignores the edges."""

    def layer(self, graph: Graph, x: Features, width: int, last: bool, train: bool) -> jax.Array:
        return Linear(width)(x)


class GCN(Stack):
    """`D^-1/2 (A + I) D^-1/2 X W` (Kipf and Welling, 2017)."""

    @nn.nowrap
    def prepare(self, graph: Graph) -> Graph:
        return add_self_loops(super().prepare(graph))

    def layer(self, graph: Graph, x: Features, width: int, last: bool, train: bool) -> jax.Array:
        weights = ops.normalize(graph, graph.edges["weight"])
        return self.add_bias(ops.spmm(graph, weights, Linear(width, use_bias=False)(x)))


class GraphSAGE(Stack):
    """`x_i W_1 + mean_j x_j W_2` (Hamilton, Ying and Leskovec, 2017)."""

    def layer(self, graph: Graph, x: Features, width: int, last: bool, train: bool) -> jax.Array:
        own, messages = Linear(width)(x), Linear(width, use_bias=False)(x)
        return own + ops.neighbor_mean(graph, graph.edges["weight"], messages)


class GAT(Stack):
    """Concatenated attention heads, then one head for the logits (Velickovic et al., 2018)."""

    heads: int = 8
    dropout: float = 0.6  # Of features and of attention.

    @nn.nowrap
    def prepare(self, graph: Graph) -> Graph:
        return add_self_loops(super().prepare(graph))

    def activate(self, x: jax.Array) -> jax.Array:
        return nn.elu(x)

    def layer(self, graph: Graph, x: Features, width: int, last: bool, train: bool) -> jax.Array:
        heads = 1 if last else self.heads
        attended, _ = GraphAttention(heads, head_width(width, heads), self.dropout)(graph, x, train)
        return self.add_bias(attended.reshape(-1, width))


class GIN(Stack):
    """`MLP((1 + epsilon) x_i + sum_j x_j)` with a learned epsilon (Xu et al., 2019).

    The MLP has a layer norm where the paper has a batch norm, which would need running state.
    """

    def layer(self, graph: Graph, x: Features, width: int, last: bool, train: bool) -> jax.Array:
        h = Linear(self.width, use_bias=False)(x)
        epsilon = Bias()(1)
        h = self.add_bias((1 + epsilon) * h + ops.spmm(graph, graph.edges["weight"], h))
        return Linear(width)(nn.relu(nn.LayerNorm()(h)))


class ChebNet(Stack):
    """`sum_k T_k(-D^-1/2 A D^-1/2) X W_k` (Defferrard, Bresson and Vandergheynst, 2016)."""

    order: int = 2  # The highest degree of Chebyshev polynomial.

    def layer(self, graph: Graph, x: Features, width: int, last: bool, train: bool) -> jax.Array:
        laplacian = -ops.normalize(graph, graph.edges["weight"])
        terms = jnp.split(Linear((self.order + 1) * width, use_bias=False)(x), self.order + 1, 1)
        current, previous = terms.pop(), jnp.zeros(())
        while terms:  # Clenshaw's recurrence, which halves the product in its last step.
            product = (2 if len(terms) > 1 else 1) * ops.spmm(graph, laplacian, current)
            current, previous = terms.pop() + product - previous, current
        return self.add_bias(current)
