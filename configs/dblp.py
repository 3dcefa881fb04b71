"""DBLP: 17,716 papers in 4 fields. 10 random splits of 60 / 20 / 20.

    gnn-jax train --config=dblp

docs/results.md has the scores to expect.
"""

from ml_collections import ConfigDict

from gnn_jax.experiment import default_config


def get_config(model: str = "advsyn") -> ConfigDict:
    config = default_config("dblp")
    config.ldc_gat.update(alpha=0.1, learn_alpha=False, dropout=0.3, weight_decay=5e-5)
    if model == "advsyn":
        config.train.eval_every = 5
    return config
