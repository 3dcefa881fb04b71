"""Pubmed: 19,717 papers in 3 topics, with the public split.

    gnn-jax train --config=pubmed

docs/results.md has the scores to expect.
"""

from ml_collections import ConfigDict

from gnn_jax.experiment import default_config


def get_config(model: str = "advsyn") -> ConfigDict:
    config = default_config("pubmed")
    config.data.normalize_features = True
    config.ldc_gat.update(alpha=0.1, learn_alpha=False, dropout=0.6, attention_dropout=0.6)
    config.ldc_gat.weight_decay = 1e-3
    if model == "advsyn":
        config.train.eval_every = 5
    return config
