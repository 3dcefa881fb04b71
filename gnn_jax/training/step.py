"""A training step: a fixed sequence of phases, each with its own parameters and optimiser."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from gnn_core.model import Loss

Params = dict[str, Any]
Scalars = dict[str, jax.Array]


class Phase(NamedTuple):
    """One update, or a few of the same kind."""

    name: str
    loss: Callable[[Params, Any, jax.Array], tuple[Mapping[str, Loss], Mapping[str, jax.Array]]]
    optimizer: optax.GradientTransformation
    group: str | None = None  # The top-level parameters to train. None: those of no other phase.
    repeats: int = 1


class State(NamedTuple):
    """What a step changes."""

    params: Params
    optimizers: dict[str, optax.OptState]  # By phase.


def initial_state(phases: Sequence[Phase], params: Params) -> State:
    """Starts each phase's optimiser on its own parameters."""
    return State(params, {p.name: p.optimizer.init(_own(p, phases, params)) for p in phases})


def train_step(
    phases: Sequence[Phase], state: State, batch: Any, key: jax.Array, step: jax.Array
) -> tuple[State, Scalars]:
    """Runs every phase. Randomness depends on `key` and `step` alone, so a run can be resumed."""
    params, optimizers = state.params, {}
    scalars: Scalars = {}
    phase_keys = jax.random.split(jax.random.fold_in(key, step), len(phases))
    for phase, phase_key in zip(phases, phase_keys, strict=True):
        start = (_own(phase, phases, params), state.optimizers[phase.name])
        (own, optimizers[phase.name]), records = jax.lax.scan(
            _updater(phase, params, batch), start, jax.random.split(phase_key, phase.repeats)
        )
        params = params | own
        scalars |= {f"{phase.name}/{name}": values.mean() for name, values in records.items()}
    return State(params, optimizers), scalars


def _own(phase: Phase, phases: Sequence[Phase], params: Params) -> Params:
    claimed = {other.group for other in phases}
    return {k: v for k, v in params.items() if (k if k in claimed else None) == phase.group}


def _updater(phase: Phase, params: Params, batch: Any) -> Callable[[Any, jax.Array], Any]:
    def objective(own: Params, key: jax.Array) -> tuple[jax.Array, Scalars]:
        losses, stats = phase.loss(params | own, batch, key)
        terms = {f"loss/{name}": loss.mean for name, loss in losses.items()}
        total = jnp.stack(list(terms.values())).sum()
        return total, {"loss": total, **terms, **stats}

    def update(carry: tuple[Params, optax.OptState], key: jax.Array) -> tuple[Any, Scalars]:
        own, optimizer = carry
        gradient, scalars = jax.grad(objective, has_aux=True)(own, key)
        updates, optimizer = phase.optimizer.update(gradient, optimizer, own)
        scalars["gradient_norm"] = optax.tree.norm(gradient)
        return (optax.apply_updates(own, updates), optimizer), scalars

    return update
