"""The work that every library is given.

Each layer projects x [N, H * D] and aggregates over the graph. A step returns its output and the
gradients of `sum(output * cotangent)` for x and every parameter, edge parameters included.

- gat_attention: one projection, scores from two vectors a head, additive attention.
- dot_attention: three projections, scaled dot-product attention with a bias for each edge.
- spmm: one projection, then a sum with a weight for each edge.
"""

from typing import NamedTuple

import numpy as np

OPS = ("gat_attention", "dot_attention", "spmm")
SIZES = {  # Nodes, edges, heads, width: about Cora, Squirrel and ogbn-arxiv.
    "small": (2_700, 13_000, 8, 8),
    "dense": (5_200, 400_000, 8, 8),
    "large": (169_000, 2_500_000, 4, 32),
}


class Problem(NamedTuple):
    op: str
    senders: np.ndarray
    receivers: np.ndarray  # Ascending, which suits every library.
    params: dict[str, np.ndarray]  # With x among them.
    cotangent: np.ndarray  # [N, H, D]


def write(path: str, op: str, nodes: int, edges: int, heads: int, width: int) -> None:
    """Distinct edges with power-law degrees, a self-loop on each node, and shuffled node ids."""
    rng = np.random.default_rng(0)
    popularity = rng.permutation((np.arange(nodes) + 10.0) ** -0.6)
    drawn = rng.choice(nodes, (2, edges * 5 // 4), p=popularity / popularity.sum())
    pairs = np.unique((drawn[0] * nodes + drawn[1])[drawn[0] != drawn[1]])
    pairs = np.r_[rng.choice(pairs, edges - nodes, replace=False), np.arange(nodes) * (nodes + 1)]
    receivers, senders = np.divmod(np.sort(pairs), nodes)

    def normal(*shape: int, scale: float = 1.0) -> np.ndarray:
        return scale * rng.standard_normal(shape, np.float32)

    size = heads * width
    kernels = ["value", "query", "key"] if op == "dot_attention" else ["value"]
    params = {"x": normal(nodes, size)} | {k: normal(size, size, scale=size**-0.5) for k in kernels}
    if op == "gat_attention":
        params |= {end: normal(heads, width, scale=width**-0.5) for end in ("sender", "receiver")}
    else:
        params["edge"] = normal(edges)
    ends = {"senders": senders, "receivers": receivers}
    np.savez(path, **ends, **params, cotangent=normal(nodes, heads, width))


def read(path: str, op: str) -> Problem:
    with np.load(path) as file:
        arrays = dict(file)
    senders, receivers, cotangent = map(arrays.pop, ("senders", "receivers", "cotangent"))
    return Problem(op, senders, receivers, arrays, cotangent)
