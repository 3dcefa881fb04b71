"""Normalised edge weights, neighbourhood means and pooling."""

from typing import Literal

import jax
import jax.numpy as jnp

from gnn_core.graph import Graph
from gnn_core.ops.checks import Edges, check_shape, pattern_of, widened
from gnn_core.ops.products import edge_dot, spmm, sum_edges


def inverse_degree(graph: Edges, weights: jax.Array, power: float = 1.0) -> jax.Array:
    """Each node's total incoming weight to the power `-power` [N]. Zero for an isolated node."""
    check_shape("weights", weights, (pattern_of(graph).num_edges,))

    def invert(weights: jax.Array) -> jax.Array:
        degree = sum_edges(graph, jnp.where(weights < 0, -weights, weights))
        return (degree != 0) * jnp.where(degree != 0, degree, 1) ** -power

    return widened(invert, weights)


def normalize(graph: Edges, weights: jax.Array) -> jax.Array:
    """The weights [E] of `D^-1/2 A D^-1/2` (AdvSynGNN Eq. 1 and 4). Adds no self-loop.

    The left D holds incoming degrees and the right D outgoing ones, so the spectral norm is at
    most one on directed graphs too.
    """
    pattern = pattern_of(graph)

    def scale(weights: jax.Array) -> jax.Array:
        incoming = inverse_degree(pattern, weights, 0.5)
        outgoing = inverse_degree(pattern.reverse(), weights, 0.5)
        return weights * edge_dot(pattern, outgoing[:, None], incoming[:, None])

    return widened(scale, weights)


def neighbor_mean(graph: Edges, weights: jax.Array, x: jax.Array) -> jax.Array:
    """The mean of each node's senders' x [N, D], with weights [E]. Zero for an isolated node."""
    check_shape("x", x, (pattern_of(graph).num_senders, "D"))
    return widened(lambda w, x: spmm(graph, w, x) * inverse_degree(graph, w)[:, None], weights, x)


def pool(graph: Graph, x: jax.Array, reduction: Literal["sum", "mean", "max"] = "sum") -> jax.Array:
    """Reduces x [N, D] to one row for each graph of a batch [G, D]. Zero for an empty graph."""
    nodes, graphs = pattern_of(graph).num_receivers, len(graph.n_node)
    check_shape("x", x, (nodes, "D"))
    reducers = {"sum": jax.ops.segment_sum, "mean": jax.ops.segment_sum, "max": jax.ops.segment_max}
    if reduction not in reducers:
        raise ValueError(f"reduction is {reduction!r}. Choose from {list(reducers)}.")
    owners = jnp.repeat(jnp.arange(graphs), graph.n_node, total_repeat_length=nodes)
    sizes = graph.n_node[:, None]

    def reduce(x: jax.Array) -> jax.Array:
        pooled = reducers[reduction](x, owners, graphs, indices_are_sorted=True)
        pooled = jnp.where(sizes > 0, pooled, 0)
        return pooled / jnp.maximum(sizes, 1) if reduction == "mean" else pooled

    return widened(reduce, x)
