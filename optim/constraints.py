"""Turns the user's `radius`, `mask` and `axes` into one constraint for each parameter leaf."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax


@dataclasses.dataclass(frozen=True)
class Constraint:
    """The balls of one leaf: one over `axes` for each index of the remaining axes."""

    radius: jax.typing.ArrayLike
    shape: tuple[int, ...]
    axes: tuple[int, ...]

    def to_matrices(self, leaf: jax.Array) -> jax.Array:
        """Views a leaf as [..., M, N]: the last of `axes` gives columns, the others rows."""
        moved = leaf.transpose(self._order)
        return moved.reshape(*moved.shape[: -len(self.axes)], -1, moved.shape[-1])

    def from_matrices(self, matrices: jax.Array) -> jax.Array:
        """Undoes `to_matrices`."""
        moved = matrices.reshape([self.shape[axis] for axis in self._order])
        return moved.transpose(np.argsort(self._order).tolist())

    @property
    def _order(self) -> list[int]:
        return [axis for axis in range(len(self.shape)) if axis not in self.axes] + [*self.axes]


def leaf_constraints(
    params: optax.Params, radius: Any, mask: Any, axes: Any
) -> list[Constraint | None]:
    """Lists each leaf's constraint in flattening order, with None for a free leaf."""
    leaves = jax.tree.leaves_with_path(params)
    if not leaves:
        return []
    if mask is None:
        chosen = [jnp.ndim(leaf) >= 2 for _, leaf in leaves]
    else:
        chosen = _per_leaf("mask", mask, params)
    for choice in chosen:
        if np.ndim(choice) != 0 or np.asarray(choice).dtype != bool:
            raise TypeError(f"mask holds {choice!r}, but must hold True or False for each leaf.")
    radii = _per_leaf("radius", radius, params)
    spans = _per_leaf("axes", axes, params, is_leaf=_is_axes)
    return [
        _constraint(jax.tree_util.keystr(path), leaf, leaf_radius, span) if is_chosen else None
        for (path, leaf), is_chosen, leaf_radius, span in zip(
            leaves, chosen, radii, spans, strict=True
        )
    ]


def _constraint(name: str, leaf: jax.Array, radius: Any, axes: Any) -> Constraint | None:
    shape, rank = jnp.shape(leaf), jnp.ndim(leaf)
    wanted = range(rank) if axes == "all" else (axes,) if isinstance(axes, int) else axes
    found = tuple(axis % rank for axis in wanted if axis in range(-rank, rank))
    if not found or len(set(found)) != len(wanted):
        raise ValueError(
            f"params{name} has shape {shape}, so it cannot have a ball over axes {axes!r}. "
            "Leave it out with `mask`, or give it distinct `axes` that it has, or 'all'."
        )
    return Constraint(radius, shape, found) if jnp.size(leaf) else None


def _is_axes(node: Any) -> bool:
    return type(node) is tuple and bool(node) and all(isinstance(axis, int) for axis in node)


def _per_leaf(
    name: str, option: Any, params: optax.Params, is_leaf: Callable[[Any], bool] | None = None
) -> list[Any]:
    """Spreads a value, a prefix of `params` or a function that gives one over the leaves."""
    if callable(option) and jax.tree_util.all_leaves([option]):  # Equinox pytrees are callable.
        option = option(params)
    prefix: Any
    values, prefix = jax.tree.flatten(option, is_leaf=is_leaf)
    try:
        subtrees = prefix.flatten_up_to(params)
    except ValueError as error:
        raise ValueError(
            f"{name} does not match params. Give one value, or a pytree with the structure of "
            f"params or of a prefix of it. {name}: {prefix}; params: {jax.tree.structure(params)}."
        ) from error
    pairs = zip(values, subtrees, strict=True)
    return [value for value, subtree in pairs for _ in jax.tree.leaves(subtree)]
