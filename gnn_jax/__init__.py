"""gnn-jax's command line, data sets and training loop."""
