"""What keeps LDC-GAT stable, and what measures it (sections 2.2, 4 and 5)."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from gnn_core import Graph, ops


def dirichlet_energy(graph: Graph, weights: jax.Array, h: jax.Array) -> jax.Array:
    """Eq. 3, `1/2 sum_ij w_ij ||h_i - h_j||^2`, for weights [E] and h [N, D].

    The sum is over the stored edges, so an edge stored both ways counts twice.
    """
    h = h - h.mean(axis=0)  # Or a nearly constant signal would vanish in the subtraction below.
    pattern, squares = graph.pattern, (h * h).sum(axis=-1)
    degrees = ops.sum_edges(pattern, weights) + ops.sum_edges(pattern.reverse(), weights)
    return jnp.maximum(degrees @ squares / 2 - (h * ops.spmm(graph, weights, h)).sum(), 0)


def constrained(params: Any) -> Any:
    """Marks the heads' matrices W_k, which Eq. 20 confines: the `mask` for `fro_fwnadam`."""
    return jax.tree.map_with_path(lambda path, _: path[-1].key == "head_kernels", params)


def head_norms(params: Any) -> jax.Array:
    """The Frobenius norm of every head's matrix, layer after layer."""
    pairs = zip(jax.tree.leaves(params), jax.tree.leaves(constrained(params)), strict=True)
    return jnp.concatenate([optax.safe_norm(w, 0.0, axis=(-2, -1)) for w, head in pairs if head])


def norm_penalty(norms: jax.Array, radius: float) -> jax.Array:
    """The second term of Eq. 21, `sum_k max(||W_k|| - tau, 0)^2`. Its gradient is Eq. 23.

    Example:
        >>> float(norm_penalty(jnp.array([1.0, 5.0]), radius=2.0))
        9.0
    """
    return (jnp.maximum(norms - radius, 0) ** 2).sum()
