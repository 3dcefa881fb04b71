"""The pairs of nodes that the generator and the contrastive loss consider. Found on the host."""

from typing import NamedTuple

import jax
import numpy as np
import scipy.sparse

from gnn_core import Graph, SparseMatrix, add_self_loops
from gnn_core.graph import add_edges
from gnn_core.layers import Features
from gnn_core.sparse import Pattern

_SIMILARITIES_AT_ONCE = 2**24


class Inputs(NamedTuple):
    """A graph as AdvSynGNN reads it."""

    # The observed edges, a self-loop on every node, and absent edges between similar nodes.
    graph: Graph
    addable: jax.Array  # [E]. Marks those absent edges.
    pairs: jax.Array  # [E]. One id for both directions of an edge, so that they flip together.
    similar: Pattern  # The same number of entries for each node: those most like it.
    usable: jax.Array  # [N, K]. Which of these are truly similar, and not adjacent.

    @property
    def loops(self) -> jax.Array:
        """Marks the self-loops [E]."""
        return self.graph.senders == self.graph.receivers


def find_candidates(graph: Graph, additions: int, negatives: int) -> Inputs:
    """Gives each node its `additions` and `negatives` nearest neighbours in feature space."""
    if len(graph.n_node) != 1:
        raise ValueError(
            "AdvSynGNN shares its flips and negatives over all nodes, so it takes one graph, "
            f"not a batch of {len(graph.n_node)}. Leave out batching and padding."
        )
    size = graph.pattern.num_receivers
    nearest, usable = nearest_neighbors(graph.nodes["x"], max(additions, negatives))
    anchors = np.broadcast_to(np.arange(size)[:, None], nearest.shape)
    stored, present = _edge_ids(graph), np.asarray(graph.edges["weight"]) != 0
    usable &= ~np.isin(_pair_ids(anchors, nearest, size), stored[present])

    chosen = usable & (np.arange(nearest.shape[1]) < additions)
    new_ids = np.unique(_pair_ids(anchors[chosen], nearest[chosen], size))
    low, high = np.divmod(np.setdiff1d(new_ids, stored), size)
    graph = add_edges(graph, np.r_[low, high], np.r_[high, low], np.zeros(2 * len(low)))
    graph = add_self_loops(graph)

    ids = _edge_ids(graph)
    rows, columns = anchors[:, :negatives].ravel(), nearest[:, :negatives].ravel()
    return Inputs(
        graph=graph,
        addable=jax.device_put(np.isin(ids, new_ids)),
        pairs=jax.device_put(np.unique(ids, return_inverse=True)[1].astype(np.int32)),
        similar=Pattern.build(rows, columns, (size, size), graph.pattern.backend),
        usable=jax.device_put(usable[:, :negatives]),
    )


def nearest_neighbors(x: Features, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node's k most cosine-similar others [N, k], the nearest first.

    The second result is False where fewer than k have a positive similarity. Time is quadratic
    in the nodes; memory is not.
    """
    size, count = x.shape[0], min(k, x.shape[0] - 1)
    nearest, found = np.repeat(np.arange(size)[:, None], k, axis=1), np.zeros((size, k), bool)
    if count < 1:
        return nearest, found
    rows = x.to_scipy() if isinstance(x, SparseMatrix) else np.asarray(x, np.float32)
    norms = np.sqrt((rows * rows).sum(axis=1))
    rows = scipy.sparse.diags_array(1 / np.where(norms > 0, norms, 1)) @ rows
    # Equal rows would all choose the same few nodes and make hubs of them. Random places on a
    # small circle break such ties evenly.
    angles = 2 * np.pi * np.random.RandomState(0).rand(size)
    places = 3e-2 * np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    for block in np.array_split(np.arange(size), 1 + size**2 // _SIMILARITIES_AT_ONCE):
        anchors = rows[block].toarray() if isinstance(x, SparseMatrix) else rows[block]
        cosine = np.ascontiguousarray((rows @ anchors.T).T)
        cosine[np.arange(len(block)), block] = -np.inf
        nearest[block, :count] = best = _largest(cosine + places[block] @ places.T, count)
        found[block, :count] = np.take_along_axis(cosine, best, axis=1) > 0
    return nearest, found


def _largest(scores: np.ndarray, k: int) -> np.ndarray:
    best = np.argpartition(scores, -k, axis=1)[:, -k:]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, axis=1)), axis=1)


def _pair_ids(a: np.ndarray, b: np.ndarray, size: int) -> np.ndarray:
    return np.minimum(a, b).astype(np.int64) * size + np.maximum(a, b)


def _edge_ids(graph: Graph) -> np.ndarray:
    ends = np.asarray(graph.senders), np.asarray(graph.receivers)
    return _pair_ids(*ends, graph.pattern.num_receivers)
