"""The same classifier, on Ray Data."""

from __future__ import annotations

import logging
import os
import pickle
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from memehub.errors import MemehubError, MissingComponentError, UsageError
from memehub.inference.classifier import Classifier
from memehub.inference.rows import Row
from memehub.media.meme import Meme
from memehub.model.model import Model
from memehub.runtime.install import install_hint

_CHUNK = 32  # memes that a worker takes at once, and that are redone if it dies
_CHUNKS_PER_BLOCK = 64
_CORES = 2  # a worker's, unless it has a GPU
_WORKER_BYTES = 3 * 2**30
_STORE_BYTES = 2**29  # only names and rows pass through it


def check_installed() -> None:
    if not all(map(find_spec, ("ray", "pyarrow", "pandas"))):
        raise MissingComponentError(f"--engine ray needs Ray. Run: {install_hint('ray')}")


def classify(
    memes: Sequence[Meme],
    model: Model,
    options: Mapping[str, Any],
    address: str | None = None,
    workers: int | None = None,
) -> Iterator[Row]:
    """One row per meme, in order. `options` are those of `Classifier`."""
    if not memes:
        return
    with _joined(address) as ray:
        chunks = [pickle.dumps(memes[at : at + _CHUNK]) for at in range(0, len(memes), _CHUNK)]
        count, needs = _plan(ray.cluster_resources(), workers, len(chunks))
        blocks = max(min(len(chunks), 8 * count), len(chunks) // _CHUNKS_PER_BLOCK)
        # Retries are bounded, or a meme that crashes its worker would be tried for ever.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        results = ray.data.from_items(chunks, override_num_blocks=blocks).map_batches(
            _Worker,
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(size=count),
            fn_constructor_args=(ray.put(_packed(model)), dict(options), int(needs["num_cpus"])),
            max_restarts=-1,
            max_task_retries=5,
            **needs,
        )
        try:
            for batch in results.iter_batches(batch_size=None, batch_format="pyarrow"):
                for packed in batch["rows"].to_pylist():
                    if isinstance(rows := pickle.loads(packed), MemehubError):
                        raise rows
                    yield from rows
        except ray.exceptions.RayError as error:
            raise MemehubError(f"Ray gave up: {str(error).strip().splitlines()[-1]}") from error


class _Worker:
    """Ray makes one per worker process, so each loads its networks once."""

    def __init__(self, model: Any, options: dict[str, Any], cores: int) -> None:
        import ray

        os.environ["OMP_NUM_THREADS"] = str(max(cores, 1))
        self._folder = tempfile.TemporaryDirectory(prefix="memehub-")
        for name, data in ray.get(model).items():
            (path := Path(self._folder.name, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        self._options = options
        self._classifier: Classifier | None = None

    def __call__(self, batch: dict[str, Any]) -> Any:
        import pyarrow

        return pyarrow.table({"rows": [pickle.dumps(self._rows(chunk)) for chunk in batch["item"]]})

    def _rows(self, chunk: bytes) -> list[Row] | MemehubError:
        try:
            if self._classifier is None:
                self._classifier = Classifier(Model.load(self._folder.name), **self._options)
            return list(self._classifier.classify(pickle.loads(chunk)))
        except MemehubError as error:  # passed on whole, to keep its remedy and exit code
            return error


def _packed(model: Model) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="memehub-") as scratch:
        model.write(folder := Path(scratch))
        files = filter(Path.is_file, folder.rglob("*"))
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _plan(
    have: Mapping[str, float], asked: int | None, chunks: int
) -> tuple[int, dict[str, float]]:
    """How many workers, and what each holds. With GPUs, the cores are shared out among them."""
    cores, gpus = int(have.get("CPU", 0)), int(have.get("GPU", 0))
    if not cores or (asked or 0) > cores:
        raise UsageError(f"Ray has {cores} cores, and each worker needs one. Lower --workers.")
    fitting = max(int(have.get("memory", np.inf) // _WORKER_BYTES), 1)
    count = min(asked or min(gpus * 2 or max(cores // _CORES, 1), cores, fitting), chunks)
    # A worker's share must fit on one machine, and on one GPU.
    share = 1 / -(-count // gpus) if gpus else 0
    return count, {
        "num_cpus": min(cores // count, 4 * _CORES if gpus else _CORES),
        "num_gpus": share,
    }


@contextmanager
def _joined(address: str | None) -> Iterator[Any]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        # Despite its name, this is what keeps Ray on 127.0.0.1 on every system.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # or it uploads the working folder
    # It would warn that the model may not outlast a worker, though we hold on to it.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    import ray
    import ray.data

    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address:
            ray.init(address, **quiet)
        else:
            _start(ray, quiet)
    except (ConnectionError, ValueError) as error:
        raise MemehubError(f"cannot start or join Ray: {error}") from error
    try:
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        yield ray
    finally:
        ray.shutdown()


def _start(ray: Any, options: dict[str, Any]) -> None:
    if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise UsageError(
            "Ray was imported earlier, so it would not stay on 127.0.0.1. Give an address."
        )
    # Even with no dashboard and no usage reports, that server asks cloud metadata addresses.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init("local", include_dashboard=False, object_store_memory=_STORE_BYTES, **options)
