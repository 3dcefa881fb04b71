"""Tells `shard_map` which values differ between devices. Does nothing outside it.

Custom calls forget this, and custom gradients and loops need their operands to agree on it.
"""

from typing import Any, TypeVar

import jax

Tree = TypeVar("Tree")


def like(tree: Tree, others: Any) -> Tree:
    """Marks the leaves of `tree` as varying over each mesh axis that any of `others` does."""
    axes = frozenset().union(*map(_axes, jax.tree.leaves(others)))

    def mark(x: jax.Array) -> jax.Array:
        missing = tuple(sorted(axes - _axes(x)))
        return jax.lax.pcast(x, missing, to="varying") if missing else x

    return jax.tree.map(mark, tree) if axes else tree


def together(*trees: Any) -> Any:
    """Marks all leaves alike. The gradient of a shared input is then summed over devices."""
    return like(trees, trees)


def _axes(x: jax.Array) -> frozenset[str]:
    return jax.typeof(x).manual_axis_type.varying
