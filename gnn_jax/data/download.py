"""Fetches a data set's files from its publisher."""

import hashlib
import http.client
import shutil
import urllib.request
from collections.abc import Mapping, Sequence
from pathlib import Path

from tqdm.auto import tqdm

from gnn_jax.errors import UserError
from gnn_jax.files import atomic

_TIMEOUT_SECONDS = 30


def fetch(url: str, paths: Sequence[Path], checksums: Mapping[str, str]) -> None:
    """Downloads each missing file from the folder at `url`. `checksums` has SHA-256s by name."""
    try:
        for path in paths:
            if not path.exists():
                _download(f"{url}/{path.name}", path, checksums.get(path.name))
    except (OSError, http.client.HTTPException) as error:
        missing = "".join(f"\n  {url}/{path.name}" for path in paths if not path.exists())
        raise UserError(
            f"The download failed: {error}. Try again, point --data_dir at a copy, or put these "
            f"files in {paths[0].parent}:{missing}"
        ) from error


def matches(path: Path, checksum: str | None) -> bool:
    """Whether a file has this SHA-256. True if none is known."""
    return checksum is None or checksum == hashlib.sha256(path.read_bytes()).hexdigest()


def _download(url: str, path: Path, checksum: str | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as partial:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            size = response.length
            progress = tqdm.wrapattr(response, "read", size, desc=path.name, disable=None)
            with progress as reader, partial.open("wb") as file:
                shutil.copyfileobj(reader, file)
        if size not in (None, received := partial.stat().st_size):
            raise OSError(f"{path.name} was cut off after {received:,} of {size:,} bytes")
        if not matches(partial, checksum):
            raise OSError(f"{path.name} does not have the published checksum")
