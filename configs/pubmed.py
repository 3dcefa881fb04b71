from gnn_jax.experiment import default_config


def get_config():
    config = default_config("pubmed")
    config.data.normalize_features = True
    return config
