"""A run's folder: what it was started with, its checkpoints, history and TensorBoard log."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import orbax.checkpoint as ocp
import tensorboardX

from gnn_jax import files
from gnn_jax.errors import UserError
from gnn_jax.training import outputs
from gnn_jax.training.loop import Progress

FORMAT_VERSION = 1
# Settings that say how long to train or how often to save, and not what a step computes.
ADJUSTABLE = ("train.steps", "train.patience", "train.checkpoint_seconds")
_RESULTS = (outputs.METRICS_FILE, outputs.PREDICTIONS_FILE)
_CONTENTS = (*_RESULTS, "checkpoints", "history.jsonl", "tensorboard")


class Workdir:
    """The `Recorder` of a run on disk. Made by `open_workdir`."""

    def __init__(self, path: Path, stack: contextlib.ExitStack) -> None:
        self._path, self._stack = path, stack
        options = ocp.CheckpointManagerOptions(
            max_to_keep=2, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        manager = ocp.CheckpointManager(path.resolve() / "checkpoints", options=options)
        self._checkpoints = stack.enter_context(manager)
        self.step = manager.latest_step() or 0

        # Steps after the checkpoint will be taken again, so their records go.
        history = path / "history.jsonl"
        lines = history.read_text().splitlines(keepends=True) if history.exists() else []
        files.write_text(history, "".join(lines[: self.step]))
        self._history = stack.enter_context(history.open("a", buffering=1))
        self._board: tensorboardX.SummaryWriter | None = None

    def restore(self, template: Progress) -> Progress:
        """The newest checkpoint, which has the shapes and types of `template`."""
        try:
            return self._checkpoints.restore(self.step, args=ocp.args.StandardRestore(template))
        except Exception as error:  # Orbax raises a bare Exception for a damaged array.
            folder = self._path / "checkpoints" / str(self.step)
            raise UserError(
                f"Cannot read {folder}. Remove it to go on from the checkpoint before it, or from "
                f"the start. Orbax says: {str(error)[:300]}"
            ) from error

    def save(self, progress: Progress) -> None:
        if progress.step > self.step:
            self._checkpoints.save(progress.step, args=ocp.args.StandardSave(progress), force=True)
            self.step = progress.step

    def log(self, step: int, scalars: dict[str, float]) -> None:
        self._history.write(json.dumps({"step": step, **scalars}) + "\n")
        if self._board is None:
            board = tensorboardX.SummaryWriter(str(self._path / "tensorboard"), purge_step=step)
            self._board = self._stack.enter_context(board)
        for name, value in scalars.items():
            self._board.add_scalar(name, value, step)


@contextlib.contextmanager
def open_workdir(path: Path, settings: dict[str, Any], fingerprint: str) -> Iterator[Workdir]:
    """Starts a run in `path`, or reopens the one there if it has the same settings and data."""
    path.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(path / ".lock", blocking=False))
        except filelock.Timeout as error:
            raise UserError(
                f"Another run is using {path}. Wait, or use another --workdir."
            ) from error
        manifest = path / "run.json"
        if manifest.exists():
            _check_same_run(manifest, settings, fingerprint)
        elif taken := [name for name in _CONTENTS if (path / name).exists()]:
            raise UserError(f"{path} holds {taken[0]} but is not a run. Use another --workdir.")
        run = {"format_version": FORMAT_VERSION, "config": settings, "data_sha256": fingerprint}
        files.write_text(manifest, json.dumps(run, indent=2) + "\n")
        yield Workdir(path, stack)


def _check_same_run(manifest: Path, settings: dict[str, Any], fingerprint: str) -> None:
    path = manifest.parent
    try:
        run = json.loads(manifest.read_bytes())
        if run["format_version"] > FORMAT_VERSION:
            raise UserError(f"The run in {path} was saved by a newer gnn-jax. Upgrade to open it.")
        saved, saved_fingerprint = dict(run["config"]), run["data_sha256"]
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{manifest} is damaged ({error}). Use another --workdir.") from error
    steps = [int(step.name) for step in path.glob("checkpoints/[0-9]*") if step.name.isdigit()]
    if not steps and not any((path / name).exists() for name in _RESULTS):
        return  # Nothing was trained, so nothing can be lost.
    if changes := [
        f"\n  {name}: {saved[name]} there, {value} now"
        for name, value in settings.items()
        if name in saved and saved[name] != value and name not in ADJUSTABLE
    ]:
        raise UserError(
            f"{path} holds a run with another config. Use another --workdir, or match these:"
            + "".join(changes)
        )
    if saved_fingerprint != fingerprint:
        raise UserError(f"The run in {path} was trained on other data. Use another --workdir.")
    if settings["train.steps"] < max(steps, default=0):
        raise UserError(
            f"train.steps is {settings['train.steps']}, but the run in {path} has taken "
            f"{max(steps)} steps. Raise it, or use another --workdir."
        )
