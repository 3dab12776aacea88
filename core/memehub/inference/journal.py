"""Rows as they come, in `OUTPUT.partial`, from which a stopped run goes on."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import filelock

from memehub.datasets.formats.writers import json_line
from memehub.errors import MemehubError, UsageError, count
from memehub.inference.rows import Row
from memehub.media.meme import Meme
from memehub.progress import inform
from memehub.runtime.files import fingerprint

Work = Callable[[Sequence[Meme]], Iterable[Row]]
Reading = Callable[[], Iterator[Row]]


def resumable(
    output: Path, memes: Sequence[Meme], work: Work, run: str, finish: Callable[[Reading], None]
) -> Iterator[Row]:
    """Yield every row, doing only the work that is left. Then `finish` may read them again.

    `run` changes with whatever else shapes a row.
    """
    path = output.with_name(f"{output.name}.partial")
    lock = filelock.FileLock(output.with_name(f".{output.name}.lock"), blocking=False)

    def read() -> Iterator[Row]:
        with path.open("rb") as lines:
            yield from (Row.from_dict(json.loads(line)) for line in lines)

    try:
        with lock:
            if done := _keep_valid(path, memes, run):
                inform(f"Going on after {count(done, 'meme')} that {path} already holds.")
                yield from read()
            with path.open("a", encoding="utf-8", newline="", buffering=1) as stream:
                for meme, row in zip(rest := memes[done:], work(rest), strict=True):
                    stream.write(
                        json_line(row.to_dict() | {"partial": _stamp(meme, run, row.digest)})
                    )
                    yield row
            finish(read)
            path.unlink()
        Path(lock.lock_file).unlink(missing_ok=True)
    except filelock.Timeout:
        raise UsageError(
            f"another run is writing {output}. Wait, or choose another name."
        ) from None
    except OSError as error:
        raise MemehubError(f"cannot write {output}: {error.strerror or error}") from error


def _keep_valid(path: Path, memes: Sequence[Meme], key: str) -> int:
    """Cut the journal at the first row that is torn, or that another meme or run would give."""
    done = size = 0
    with path.open("ab+") as stream:
        stream.seek(0)
        for meme, line in zip(memes, stream, strict=False):
            if not line.endswith(f'"{_stamp(meme, key, meme.digest_if_readable())}"}}\n'.encode()):
                break
            done, size = done + 1, size + len(line)
        stream.truncate(size)
    return done


def _stamp(meme: Meme, key: str, digest: str | None) -> str:
    post = meme.context, meme.post_id, meme.url, meme.author
    return fingerprint(key, meme.id, meme.source, meme.text, *post, meme.error, digest)
