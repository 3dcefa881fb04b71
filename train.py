"""`python train.py ARGS` is `gnn-jax train ARGS`."""

import sys

from gnn_jax.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
