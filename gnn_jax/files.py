"""Where files go, and how they are written."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path


def cache_dir() -> Path:
    """The user's folder for downloads and compiled programs."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gnn-jax"


def default_data_dir() -> Path:
    """`$GNN_JAX_DATA`, or else a folder in the user's cache."""
    return Path(os.environ.get("GNN_JAX_DATA") or cache_dir() / "data")


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a file to write, which replaces `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Writes a whole file or nothing."""
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")
