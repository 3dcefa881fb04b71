"""The interface between a model and the training loop."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import flax.linen as nn
import jax
import jax.numpy as jnp

from gnn_core.graph import Graph
from gnn_core.ops.checks import pattern_of


class Labels(NamedTuple):
    """The labels that may be used. All other rows are zero, so they cannot leak."""

    values: jax.Array  # [N, C], one-hot.
    known: jax.Array  # [N], boolean.

    def only(self, rows: jax.Array) -> Labels:
        """Hides the labels outside a mask [N]."""
        return Labels(jnp.where(rows[:, None], self.values, 0), self.known & rows)


class Loss(NamedTuple):
    """One term of a loss. Total and count stay apart, so that uneven shards can be added up."""

    total: jax.Array
    count: jax.Array | float = 1.0  # type: ignore[assignment]

    @property
    def mean(self) -> jax.Array:
        return self.total / jnp.maximum(self.count, 1)

    def times(self, weight: float) -> Loss:
        return Loss(weight * self.total, self.count)


class Head(NamedTuple):
    """Scores that depend on no label, and so are trained against every training label."""

    scores: jax.Array  # [N, C]
    weight: float  # Of their likelihood in the loss.


class Output(NamedTuple):
    """What a model, or one phase of its training, makes of a graph."""

    scores: jax.Array | None = None  # [N, C] logits, trained against labels the model did not see.
    embeddings: jax.Array | None = None  # [N, D]
    losses: Mapping[str, Loss] = {}  # The model's own terms, already weighted.
    stats: Mapping[str, jax.Array] = {}  # Scalars for the history.
    heads: Mapping[str, Head] = {}
    members: jax.Array | None = None  # [N, K, C] log-probabilities for the model's `Ensemble`.


class Ensemble(Protocol):
    """Mixes predictors with a few weights that are fitted on held-out labels."""

    def fit(self, members: jax.Array, labels: Labels) -> jax.Array:
        """Maps members [N, K, C] and their labels to weights [K]."""

    def mix(self, members: jax.Array, weights: jax.Array) -> jax.Array:
        """Maps members [N, K, C] and weights [K] to logits [N, C]."""


class Model(nn.Module):
    """A network over a graph with `nodes["x"]` [N, D] and `edges["weight"]` [E], or ones.

    Call it on what its `prepare` returns. In training it needs a "dropout" random stream.
    """

    outputs: int  # C

    # Whether labels are an input. If so, each training step shows half and scores the others.
    reads_labels: ClassVar[bool] = False

    @nn.nowrap
    def prepare(self, graph: Graph) -> Any:
        """Adds what the model needs, such as self-loops. Runs once, on the host."""
        pattern_of(graph)
        edges = {} if graph.edges is None else graph.edges
        if not (isinstance(graph.nodes, dict) and "x" in graph.nodes and isinstance(edges, dict)):
            raise ValueError('Give the graph nodes={"x": ...}, and edges={"weight": ...} or None.')
        return graph._replace(edges={"weight": jnp.ones(len(graph.senders))} | edges)

    @nn.nowrap
    def make_ensemble(self) -> Ensemble | None:
        """How to mix `Output.members`, if the model returns them."""
        return None

    def __call__(self, inputs: Any, labels: Labels | None = None, *, train: bool = False) -> Output:
        raise NotImplementedError
