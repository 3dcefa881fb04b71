"""One run, from its config to its results."""

import functools
import hashlib
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from gnn_core.model import Model
from gnn_jax import data, files, tasks
from gnn_jax.errors import UserError
from gnn_jax.experiment.config import flatten
from gnn_jax.experiment.methods import METHODS, Training
from gnn_jax.metrics import METRICS
from gnn_jax.training import loop, outputs
from gnn_jax.training.step import Params, Scalars, State, initial_state, train_step
from gnn_jax.training.workdir import ADJUSTABLE, open_workdir


@functools.partial(jax.jit, static_argnums=(0, 1))
def _initialize(model: Model, phases: Training, key: jax.Array, batch: tasks.Batch) -> State:
    variables = model.init({"params": key, "dropout": key}, *batch)
    return initial_state(phases(model), dict(variables["params"]))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _step(model: Model, phases: Training, *arguments: Any) -> tuple[State, Scalars]:
    return train_step(phases(model), *arguments)


_predict = jax.jit(tasks.predict, static_argnums=0)


class Experiment:
    """A model on a data set. Experiments with equal settings and shapes compile once."""

    def __init__(
        self, config: ConfigDict, dataset: data.Dataset, phases: Training | None = None
    ) -> None:
        """`phases` replaces the training that the config describes."""
        self.dataset, self.metric = dataset, METRICS[config.metric]
        self.schedule = loop.Schedule(**config.train)
        self.model, usual = METHODS[config.model].build(config[config.model], dataset.num_classes)
        self.phases = phases or usual
        graph = dataset.graph(config.data.normalize_features)
        self.batch, self.validation = tasks.make_inputs(self.model, graph, dataset)
        keys = jax.random.split(jax.random.key(config.seed), 3)
        self._init_key, self._train_key, self._predict_key = keys

    def start(self) -> loop.Progress:
        """The run before its first step."""
        state = _initialize(self.model, self.phases, self._init_key, self.batch)
        return loop.Progress(state, best_params=state.params)

    def step(self, state: State, number: int) -> tuple[State, Scalars]:
        return _step(self.model, self.phases, state, self.batch, self._train_key, number)

    def predict(self, params: Params) -> tasks.Prediction:
        """Scores every node, and brings the result to the host."""
        inputs = self.batch, self.validation, self._predict_key
        return jax.device_get(_predict(self.model, params, *inputs))

    def score(self, prediction: tasks.Prediction, split: str) -> float | None:
        """The metric on a split, or None if it has no labels."""
        nodes = self.dataset.labelled(split)
        if not nodes.any():
            return None
        return self.metric(np.asarray(prediction.scores)[nodes], self.dataset.labels[nodes])

    def evaluate(self, params: Params) -> dict[str, float]:
        """The validation scalars that the loop selects on."""
        prediction = self.predict(params)
        scalars: dict[str, Any] = {
            "score": self.score(prediction, "valid"),
            "loss": prediction.valid_loss,
            **prediction.stats,
        }
        return {f"valid/{name}": float(value) for name, value in scalars.items()}

    def train(
        self, progress: loop.Progress, recorder: loop.Recorder | None = None
    ) -> loop.Progress:
        return loop.train(progress, self.step, self.evaluate, self.schedule, recorder)


def run(config: ConfigDict, workdir: Path, data_dir: Path | None = None) -> dict[str, Any]:
    """Trains, or resumes, and writes the results to `workdir`. Returns the metrics."""
    started = time.monotonic()
    dataset = data.load(config.data.name, data_dir or files.default_data_dir(), config.data.split)
    with open_workdir(workdir, flatten(config), dataset.fingerprint()) as folder:
        try:
            experiment = Experiment(config, dataset)
            progress = experiment.start()
        except ValueError as error:  # Models check how their settings fit together.
            raise UserError(f"{config.model}: {error}") from error
        if folder.step:
            progress = folder.restore(progress)
        progress = progress._replace(seconds=progress.seconds + time.monotonic() - started)
        progress = experiment.train(progress, folder)

        prediction = experiment.predict(progress.best_params)
        weights = prediction.ensemble_weights
        metrics = {
            "model": config.model,
            "dataset": config.data.name,
            "metric": config.metric,
            "valid": experiment.score(prediction, "valid"),
            "test": experiment.score(prediction, "test"),
            "steps": progress.step,
            "best_step": progress.best_step,
            "stopped_early": progress.step < config.train.steps,
            "seconds": round(progress.seconds, 2),
            "ensemble_weights": None if weights is None else weights.tolist(),
        }
        outputs.write_predictions(workdir, dataset, np.asarray(prediction.scores))
        outputs.write_metrics(workdir, metrics)
    return metrics


def default_workdir(config: ConfigDict) -> Path:
    """A folder under `runs/` that the same config finds again, and no other config shares."""
    fixed = sorted(item for item in flatten(config).items() if item[0] not in ADJUSTABLE)
    digest = hashlib.sha256(repr(fixed).encode()).hexdigest()[:6]
    return Path("runs") / f"{config.data.name}-{config.model}-{digest}"


def use_compilation_cache() -> None:
    """Keeps compiled programs on disk, in the user's cache unless JAX was given another folder."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(files.cache_dir() / "xla"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
