from gnn_jax.experiment import default_config


def get_config():
    config = default_config("tolokers")
    config.metric = "roc_auc"
    return config
