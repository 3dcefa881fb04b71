"""Squirrel: 5,201 Wikipedia pages in 5 bands of traffic, with directed links. 10 splits.

    gnn-jax train --config=squirrel

docs/results.md has the scores to expect.
"""

from ml_collections import ConfigDict

from gnn_jax.experiment import default_config


def get_config(model: str = "advsyn") -> ConfigDict:
    config = default_config("squirrel")
    config.ldc_gat.update(self_loops=False, alpha=0.05, learn_alpha=False)
    config.ldc_gat.update(dropout=0.3, attention_dropout=0.0, weight_decay=0.0)
    if model == "ldc_gat":
        config.train.steps = 400
    return config
