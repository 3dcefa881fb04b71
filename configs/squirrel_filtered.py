from gnn_jax.experiment import default_config


def get_config():
    config = default_config("squirrel_filtered")
    return config
