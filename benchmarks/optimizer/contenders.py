"""The optimisers under comparison. Each is made from a learning rate and the same constraint."""

from collections.abc import Callable
from typing import Any

import jax
import optax

from optim import fro_fwnadam, frobenius_ball
from optim.constraints import leaf_constraints


def adam(
    rate: optax.ScalarOrSchedule, radius: Any, *, b2: float = 0.999, **constraint: Any
) -> optax.GradientTransformation:
    """Adam, which ignores the constraint."""
    return optax.adam(rate, b2=b2)


def adamw(
    rate: optax.ScalarOrSchedule, radius: Any, *, b2: float = 0.999, **constraint: Any
) -> optax.GradientTransformation:
    """AdamW with a weight decay of 0.01, which ignores the constraint."""
    return optax.adamw(rate, b2=b2, weight_decay=0.01)


def projected_adam(
    rate: optax.ScalarOrSchedule,
    radius: Any,
    *,
    b2: float = 0.999,
    mask: Any = None,
    axes: Any = (-2, -1),
) -> optax.GradientTransformation:
    """Adam, then the Euclidean projection onto the Frobenius balls that `fro_fwnadam` would use."""

    def project(updates: optax.Updates, params: Any) -> optax.Updates:
        moved = jax.tree.leaves(optax.apply_updates(params, updates))
        for index, constraint in enumerate(leaf_constraints(params, radius, mask, axes)):
            if constraint is not None:
                matrices = constraint.to_matrices(moved[index])
                excess = (frobenius_ball.norm(matrices) / constraint.radius).clip(min=1)
                moved[index] = constraint.from_matrices(matrices / excess)
        return optax.tree.sub(jax.tree.unflatten(jax.tree.structure(params), moved), params)

    return optax.chain(optax.adam(rate, b2=b2), optax.stateless(project))


CONTENDERS: dict[str, Callable[..., optax.GradientTransformation]] = {
    "Adam": adam,
    "AdamW": adamw,
    "Adam, projected": projected_adam,
    "Fro-FWNAdam": fro_fwnadam,
}
CONSTRAINED = ("Adam, projected", "Fro-FWNAdam")  # Those that stay in the ball.
