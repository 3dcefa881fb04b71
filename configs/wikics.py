"""WikiCS: 11,701 Wikipedia articles in 10 branches of computer science. 20 splits.

    gnn-jax train --config=wikics

These are the default settings. They have not been run on the real data.
"""

from ml_collections import ConfigDict

from gnn_jax.experiment import default_config


def get_config() -> ConfigDict:
    config = default_config("wikics")
    return config
