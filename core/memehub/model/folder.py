"""Replace a model folder all at once, and never anything else."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memehub.errors import MemehubError, ModelError
from memehub.media.remote import require_local
from memehub.model import formats
from memehub.runtime.files import atomic_write

META = "meta.json"
HELD_OUT = "held_out"
_DATA_ONLY = {".json", ".npz", ".safetensors"}


def model_folder_exists(folder: Path) -> bool:
    return folder.exists() or _previous(folder.resolve()).exists()


def is_model(folder: Path) -> bool:
    return read_meta(folder) is not None


def open_model(folder: Path) -> tuple[Path, dict[str, Any]]:
    real = folder.resolve()
    if not real.exists() and _previous(real).exists():  # a kill between the two renames below
        real = _previous(real)
    if not real.exists():
        raise ModelError(f"there is no model at {folder}. Run: memehub train DATASET -o {folder}")
    if (meta := read_meta(real)) is None:
        raise ModelError(f"{folder} is not a memehub model: its {META} is missing or damaged")
    return real, meta


def check_writable(folder: Path) -> None:
    """Called before training too, so that an hour's work is not refused at its end."""
    require_local(folder, "a model's folder")
    real = folder.resolve()
    if real.exists() and not (real.is_dir() and (read_meta(real) or not any(real.iterdir()))):
        raise ModelError(f"{folder} exists and is not a memehub model. Choose another with -o.")
    if Path.cwd().is_relative_to(real):
        raise ModelError(f"{folder} is the working folder. Give the model its own with -o.")
    parent = next(parent for parent in real.parents if parent.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
        raise ModelError(f"cannot write in {parent}. Choose another place with -o.")


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `folder` if the block succeeds."""
    check_writable(folder)
    try:
        with atomic_write(folder, _swap) as staging:
            staging.mkdir()
            yield staging
            _check_plain_data(staging)
    except MemehubError as error:
        if not isinstance(error.__cause__, OSError):
            raise
        raise ModelError(f"cannot write the model to {folder}: {error.__cause__}") from error


def _swap(staging: Path, folder: Path) -> None:
    """A folder cannot be renamed over another, so the old one steps aside first."""
    previous = _previous(folder)
    if previous.exists() and not folder.exists():
        previous.rename(folder)
    if folder.exists():
        _carry_over(folder, staging)
        shutil.rmtree(previous, ignore_errors=True)
        folder.rename(previous)
    staging.rename(folder)
    shutil.rmtree(previous, ignore_errors=True)


def _previous(folder: Path) -> Path:
    return folder.parent / f".{folder.name}.previous"


def read_meta(folder: Path) -> dict[str, Any] | None:
    try:
        meta = json.loads((folder / META).read_bytes())
    except (OSError, ValueError):
        return None
    return meta if isinstance(meta, dict) and meta.get("kind") == "memehub model" else None


def _check_plain_data(staging: Path) -> None:
    for path in staging.rglob("*"):
        if path.is_file() and path.suffix not in _DATA_ONLY:
            raise ModelError(
                f"an expert wrote {path.relative_to(staging)}, but a model may hold only "
                "JSON, npz and safetensors files"
            )


def _carry_over(old: Path, new: Path) -> None:
    """Notes and results that the user keeps beside the model are theirs."""
    ours = {META, f"{HELD_OUT}.json", f"{HELD_OUT}.npz"}
    ours |= formats.expert_names(read_meta(old) or {})
    for path in old.iterdir():
        if path.name in ours:
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.copytree(path, new / path.name, symlinks=True)
        else:
            shutil.copy2(path, new / path.name, follow_symlinks=False)
