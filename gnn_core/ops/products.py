"""Products between nodes and edges. Messages flow from sender j to receiver i."""

import functools
import math

import jax
import jax.numpy as jnp

from gnn_core.ops import primitives
from gnn_core.ops.checks import Edges, check_shape, pattern_of, widened


def spmm(graph: Edges, weights: jax.Array, x: jax.Array) -> jax.Array:
    """Multiplies by the weighted adjacency matrix: `out_i = sum_j w_ij x_j`.

    Args:
        graph: From `prepare`.
        weights: [E], or [E, H] for one matrix a head.
        x: [N, D] or [N, H, D]. The result has the same shape.
    """
    pattern = pattern_of(graph)
    nodes, edges = pattern.num_senders, pattern.num_edges
    check_shape("x", x, (nodes, "D"), (nodes, "H", "D"))
    check_shape("weights", weights, *{(edges,): 0, (edges, *x.shape[1:-1]): 0})
    if weights.ndim == 2:
        return widened(functools.partial(primitives.spmm, pattern), weights, x)
    one_head = x.reshape(nodes, 1, math.prod(x.shape[1:]))
    return spmm(pattern, weights[:, None], one_head).reshape(pattern.num_receivers, *x.shape[1:])


def edge_dot(graph: Edges, at_senders: jax.Array, at_receivers: jax.Array) -> jax.Array:
    """Scores each edge by the dot product of its ends: [N, D] to [E], or [N, H, D] to [E, H]."""
    pattern = pattern_of(graph)
    nodes = pattern.num_senders
    check_shape("at_senders", at_senders, (nodes, "D"), (nodes, "H", "D"))
    check_shape("at_receivers", at_receivers, (pattern.num_receivers, *at_senders.shape[1:]))
    if at_senders.ndim == 2:
        return edge_dot(pattern, at_senders[:, None], at_receivers[:, None])[:, 0]
    return widened(functools.partial(primitives.sddmm, pattern), at_receivers, at_senders)


def edge_mlp(
    graph: Edges, at_senders: jax.Array, at_receivers: jax.Array, readout: jax.Array
) -> jax.Array:
    """Scores each edge [E] by `readout . ReLU(at_senders_j + at_receivers_i)`.

    With linear maps of x as its inputs, this is a one-hidden-layer MLP of `[x_i || x_j]` whose
    [E, D] hidden layer is never stored.

    Args:
        graph: From `prepare`.
        at_senders: [N, D].
        at_receivers: [N, D].
        readout: [D].
    """
    pattern = pattern_of(graph)
    check_shape("at_senders", at_senders, (pattern.num_senders, "D"))
    check_shape("at_receivers", at_receivers, (pattern.num_receivers, at_senders.shape[1]))
    check_shape("readout", readout, at_senders.shape[1:])
    score = functools.partial(primitives.edge_mlp, pattern)
    return widened(score, at_receivers, at_senders, readout)


def sum_edges(graph: Edges, values: jax.Array) -> jax.Array:
    """Sums the values on each node's incoming edges: [E] to [N], or [E, D] to [N, D]."""
    pattern = pattern_of(graph)
    check_shape("values", values, (pattern.num_edges,), (pattern.num_edges, "D"))
    ones = jnp.ones((pattern.num_senders, *values.shape[1:], 1), values.dtype)
    return spmm(pattern, values, ones)[..., 0]
