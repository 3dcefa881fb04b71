"""The `gnn-jax` command. JAX is imported only once the arguments have parsed."""

import argparse
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import logging
from absl.flags import argparse_flags

from gnn_jax.errors import UserError

_OVERRIDE = re.compile(r"--config\.([^=]+)(?:=(.*))?", re.DOTALL)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status."""
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    overrides = {}
    while rest:
        if not (override := _OVERRIDE.fullmatch(flag := rest.pop(0))):
            parser.error(f"unknown argument {flag}. See gnn-jax {arguments.command} --help.")
        if override[2] is None and not rest:
            parser.error(f"{flag} needs a value, as in {flag}=VALUE.")
        overrides[override[1]] = rest.pop(0) if override[2] is None else override[2]
    logging.set_verbosity(logging.ERROR)
    try:
        arguments.handler(arguments, overrides)
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes the run.", file=sys.stderr)
        return 128 + signal.SIGINT
    return 0


def _parser() -> argparse.ArgumentParser:
    options: dict[str, Any] = {"allow_abbrev": False, "inherited_absl_flags": None}
    parser = argparse_flags.ArgumentParser(
        prog="gnn-jax",
        description="Graph neural networks for graphs whose edges are noisy or join unlike nodes.",
        **options,
    )
    commands = parser.add_subparsers(dest="command", required=True)
    train = commands.add_parser(
        "train",
        help="train a model, or resume its run",
        description="Trains a model and writes metrics, predictions and checkpoints.",
        epilog="--config.FIELD=VALUE overrides any field of the recipe, as in --config.seed=1, "
        "--config.data.split=3, --config.train.steps=500 or --config.advsyn.width=128.",
        **options,
    )
    train.set_defaults(handler=_train)
    train.add_argument(
        "--config", required=True, help="a recipe's path, or a shipped recipe's name such as cora"
    )
    train.add_argument(
        "--model", help="advsyn (default), ldc_gat, mlp, gcn, sage, gat, gin or chebnet"
    )
    train.add_argument(
        "--workdir", type=_path, help="the run's folder (default: under runs/); a run there resumes"
    )
    train.add_argument(
        "--data_dir",
        type=_path,
        help="where data sets live (default: $GNN_JAX_DATA, or your cache)",
    )
    return parser


def _path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser()  # Shells leave the ~ of --flag=~/folder alone.


def _train(arguments: argparse.Namespace, overrides: dict[str, str]) -> None:
    from gnn_jax import experiment

    if arguments.model is not None:
        overrides["model"] = arguments.model
    config = experiment.load_config(arguments.config, overrides)
    workdir = arguments.workdir or experiment.default_workdir(config)
    experiment.use_compilation_cache()
    print(f"Training {config.model} on {config.data.name} in {workdir}", flush=True)
    metrics = experiment.run(config, workdir, arguments.data_dir)
    if metrics["stopped_early"]:
        print(f"Stopped early: no gain in {config.train.patience} steps (train.patience).")
    test = "no labels" if metrics["test"] is None else f"{metrics['test']:.4f}"
    print(
        f"{metrics['metric']}: valid {metrics['valid']:.4f}, test {test} "
        f"(step {metrics['best_step']} of {metrics['steps']}, {metrics['seconds']:.1f} s)"
    )
