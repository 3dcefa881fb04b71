"""Public data sets: where they are published, how they are read, and the graph they become."""

from gnn_jax.data.catalog import load
from gnn_jax.data.dataset import Dataset

__all__ = ["Dataset", "load"]
