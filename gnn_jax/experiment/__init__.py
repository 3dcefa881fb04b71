"""Puts a data set, a model and its optimisers together, as a config describes them."""

from gnn_jax.experiment.config import default_config, load_config
from gnn_jax.experiment.methods import METHODS
from gnn_jax.experiment.runner import Experiment, default_workdir, run, use_compilation_cache

__all__ = [
    "METHODS",
    "Experiment",
    "default_config",
    "default_workdir",
    "load_config",
    "run",
    "use_compilation_cache",
]
