"""Node classification: which labels a model sees, what it is trained on, and how it is scored."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from gnn_core import Graph, random
from gnn_core.model import Ensemble, Labels, Loss, Model
from gnn_jax.data import Dataset

_FOLDS = 4


class Batch(NamedTuple):
    """All that a training step can read."""

    inputs: Any  # From the model's `prepare`.
    labels: Labels  # Of the training nodes.


class Validation(NamedTuple):
    """The validation nodes [V] and their labels."""

    nodes: jax.Array
    labels: Labels


class Prediction(NamedTuple):
    """A model's verdict on every node."""

    scores: jax.Array  # [N, C] logits.
    valid_loss: jax.Array
    stats: Mapping[str, jax.Array]
    ensemble_weights: jax.Array | None  # [K]


def make_inputs(model: Model, graph: Graph, dataset: Dataset) -> tuple[Batch, Validation]:
    """Puts the graph and the training and validation labels on the device. Test labels stay."""

    def labels(split: str, rows: np.ndarray | slice) -> Labels:
        known = dataset.labelled(split)[rows]
        one_hot = dataset.labels[rows, None] == np.arange(dataset.num_classes)
        return Labels(*jax.device_put(((one_hot & known[:, None]).astype(np.float32), known)))

    nodes = np.flatnonzero(dataset.labelled("valid")).astype(np.int32)
    batch = Batch(model.prepare(graph), labels("train", slice(None)))
    return batch, Validation(jax.device_put(nodes), labels("valid", nodes))


def cross_entropy(scores: jax.Array, labels: Labels) -> Loss:
    """The softmax likelihood of the known labels."""
    return Loss(optax.softmax_cross_entropy(scores, labels.values).sum(), labels.known.sum())


def training_losses(
    model: Model, method: str, params: Any, batch: Batch, key: jax.Array
) -> tuple[dict[str, Loss], Mapping[str, jax.Array]]:
    """The loss terms and statistics of one of the model's methods."""
    split_key, dropout_key = jax.random.split(key)
    shown = jnp.zeros_like(batch.labels.known)
    if model.reads_labels:
        shown = random.uniform(split_key, shown.shape) < 0.5
    output: Any = model.apply(
        {"params": params},
        batch.inputs,
        batch.labels.only(shown),
        train=True,
        method=method,
        rngs={"dropout": dropout_key},
    )
    losses = dict(output.losses)
    if output.scores is not None:
        losses["task"] = cross_entropy(output.scores, batch.labels.only(~shown))
    for name, head in output.heads.items():
        losses[name] = cross_entropy(head.scores, batch.labels).times(head.weight)
    return losses, output.stats


def predict(
    model: Model, params: Any, batch: Batch, validation: Validation, key: jax.Array
) -> Prediction:
    """Scores every node, drawing on all training labels."""
    output: Any = model.apply({"params": params}, *batch, rngs={"dropout": key})
    scores, weights = output.scores, None
    if ensemble := model.make_ensemble():
        scores, weights = _cross_fit(ensemble, output.members, validation)
    valid_loss = cross_entropy(scores[validation.nodes], validation.labels).mean
    return Prediction(scores, valid_loss, output.stats, weights)


def _cross_fit(
    ensemble: Ensemble, members: jax.Array, validation: Validation
) -> tuple[jax.Array, jax.Array]:
    """Mixes `members` with weights fitted on the validation labels.

    A validation node gets weights fitted without its own fold, or its score would be flattered.
    """
    held_out, fold = members[validation.nodes], jnp.arange(len(validation.nodes)) % _FOLDS
    fit_without = jax.vmap(lambda k: ensemble.fit(held_out, validation.labels.only(fold != k)))
    weights = fit_without(jnp.arange(_FOLDS + 1))  # The last leaves nothing out.
    honest = jax.vmap(ensemble.mix)(held_out[:, None], weights[fold])[:, 0]
    return ensemble.mix(members, weights[-1]).at[validation.nodes].set(honest), weights[-1]
