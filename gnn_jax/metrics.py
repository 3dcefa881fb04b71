"""Scores of logits [N, C] against classes [N]. Higher is better."""

from collections.abc import Callable

import numpy as np

from gnn_jax.errors import UserError

Metric = Callable[[np.ndarray, np.ndarray], float]


def accuracy(logits: np.ndarray, labels: np.ndarray) -> float:
    """The share of nodes whose likeliest class is right."""
    return float(np.mean(logits.argmax(axis=1) == labels))


def roc_auc(logits: np.ndarray, labels: np.ndarray) -> float:
    """The chance that a node of class 1 ranks above one of class 0. A tie counts half.

    Example:
        >>> roc_auc(np.array([[0, 1], [0, 2], [0, 2]]), np.array([0, 0, 1]))
        0.75
    """
    if logits.shape[1] != 2 or set(np.unique(labels)) != {0, 1}:
        raise UserError("roc_auc needs two classes, both in each split. Use metric=accuracy.")
    margins = logits[:, 1] - logits[:, 0]
    negatives, positives = np.sort(margins[labels == 0]), margins[labels == 1]
    beaten = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))


METRICS: dict[str, Metric] = {"accuracy": accuracy, "roc_auc": roc_auc}
