"""Sparse operations on prepared graphs.

Shapes use N for nodes, E for edges, G for graphs, H for heads and D for features. Per-edge arrays
follow the order of the graph that `prepare` returned. An edge of weight zero is absent.
"""

from gnn_core.ops.aggregate import inverse_degree, neighbor_mean, normalize, pool
from gnn_core.ops.attention import dot_attention, edge_softmax, gat_attention
from gnn_core.ops.fixed_point import Solution, fixed_point, propagate_residuals
from gnn_core.ops.products import edge_dot, edge_mlp, spmm, sum_edges
from gnn_core.ops.spectral import SpectralNorm, clip_scale, spectral_norm

__all__ = [
    "Solution",
    "SpectralNorm",
    "clip_scale",
    "dot_attention",
    "edge_dot",
    "edge_mlp",
    "edge_softmax",
    "fixed_point",
    "gat_attention",
    "inverse_degree",
    "neighbor_mean",
    "normalize",
    "pool",
    "propagate_residuals",
    "spectral_norm",
    "spmm",
    "sum_edges",
]
