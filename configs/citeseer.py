"""Citeseer: 3,327 papers in 6 topics, with the public split.

    gnn-jax train --config=citeseer

docs/results.md has the scores to expect.
"""

from ml_collections import ConfigDict

from gnn_jax.experiment import default_config


def get_config() -> ConfigDict:
    config = default_config("citeseer")
    config.data.normalize_features = True
    config.advsyn.dropout = 0.7
    config.ldc_gat.update(alpha=0.1, learn_alpha=False, dropout=0.6, attention_dropout=0.6)
    return config
