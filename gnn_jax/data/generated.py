"""A generated graph whose edges are noisy and join unlike nodes."""

from pathlib import Path

import numpy as np

from gnn_jax.data.dataset import Dataset, random_splits

_NODES, _EDGES, _CLASSES, _FEATURES = 2000, 8000, 5, 32
_NOISY_EDGES = 0.4
_SIGNAL = 0.3  # The spread of the classes' mean features, against noise of one.


def generate(paths: list[Path], split: int) -> Dataset:
    """Classes sit on a ring. An edge joins neighbouring classes, unless it is one of the noisy."""
    random = np.random.RandomState(0)
    labels = np.arange(_NODES) % _CLASSES
    means = _SIGNAL * random.randn(_CLASSES, _FEATURES)
    sources, anywhere = random.randint(_NODES, size=(2, _EDGES))
    in_next_class = anywhere - labels[anywhere] + (labels[sources] + 1) % _CLASSES
    targets = np.where(random.rand(_EDGES) < _NOISY_EDGES, anywhere, in_next_class)
    return Dataset(
        features=means[labels] + random.randn(_NODES, _FEATURES),
        edges=np.stack([sources, targets], axis=1),
        labels=labels,
        splits=random_splits(labels, split),
    )
