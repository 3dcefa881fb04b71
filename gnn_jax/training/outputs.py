"""The results that a run leaves for its user."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy.special

from gnn_jax import files
from gnn_jax.data import Dataset

METRICS_FILE, PREDICTIONS_FILE = "metrics.json", "predictions.csv"


def write_predictions(workdir: Path, dataset: Dataset, logits: np.ndarray) -> None:
    """One row a node: its class, that class's probability, its split, and all probabilities."""
    probabilities = scipy.special.softmax(logits.astype(np.float64), axis=1).astype(np.float32)
    splits = np.select(list(dataset.splits.values()), list(dataset.splits), default="")
    classes = [f"probability_{label}" for label in range(logits.shape[1])]
    columns = range(len(logits)), logits.argmax(axis=1), probabilities.max(axis=1), splits
    with files.atomic(workdir / PREDICTIONS_FILE) as partial, partial.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "prediction", "confidence", "split", *classes])
        writer.writerows(zip(*columns, *probabilities.T, strict=True))


def write_metrics(workdir: Path, metrics: dict[str, Any]) -> None:
    files.write_text(workdir / METRICS_FILE, json.dumps(metrics, indent=2) + "\n")
