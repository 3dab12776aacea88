"""Write a PDQ list, so that a community can share its decisions without sharing pictures."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import memehub
from memehub import toolkit

Place = str | PathLike[str]


def write_pdq_list(
    source: Place,
    output: Place,
    *,
    policy: Place | None = None,
    model: Place | None = None,
    benign: Sequence[str] = (),
    everything: bool = False,
) -> int:
    """List the harmful memes of a data set or a review database, and give their number.

    `policy`, `model` or `benign` says what is harmless, where the source's own labels do not.
    """
    from memehub_known import pdq
    from memehub_known.lists import is_list

    path = Path(output)
    if not path.parent.is_dir():
        raise memehub.UsageError(f"cannot write {path}: there is no such folder")
    if path.exists() and not is_list(path):
        raise memehub.UsageError(f"{path} is not a PDQ list, so it is not replaced")
    tasks, mapping = _tasks(source, policy, model, benign)
    if not everything and not any(task.harmless for task in tasks):
        raise memehub.UsageError(
            "no label is known to be harmless. Give --benign LABEL, --policy or --model; "
            "or --all to list every meme."
        )
    known = list(filter(None, memehub.open_known(source, tasks, mapping).changes().values()))
    # The hash knows only the picture, so one that was ever found harmless must not be listed.
    cleared = set() if everything else {x.digest for x in known if _harmful(x, tasks) is False}
    chosen = [decided for decided in known if everything or _harmful(decided, tasks)]
    hashes: set[bytes] = set()
    left_out: Counter[str] = Counter()
    with memehub.progress_bar("Hashing", len(chosen)) as advance:
        for decided in chosen:
            advance(1)
            if decided.digest in cleared:
                left_out["also labelled harmless"] += 1
            elif decided.meme and decided.meme.context and not everything:
                left_out["decided together with a post's caption"] += 1
            elif not (found := _hashes(decided.meme)):
                left_out["with no picture that can be read"] += 1
            elif not (good := [hash for hash, quality in found if quality >= pdq.MIN_QUALITY]):
                left_out["too plain for PDQ"] += 1
            else:
                hashes.update(good)
    for reason, number in left_out.items():
        toolkit.notice(f"Left out {number:,} {reason}.")
    with toolkit.atomic_write(path) as staging:
        staging.write_bytes("".join(f"{hash.hex()}\n" for hash in sorted(hashes)).encode())
    return len(hashes)


def _tasks(
    source: Place, policy: Place | None, model: Place | None, benign: Sequence[str]
) -> tuple[Sequence[memehub.Task], Mapping[str, str]]:
    if sum(map(bool, (policy, model, benign))) > 1:
        raise memehub.UsageError("give only one of --policy, --model and --benign")
    if model:
        loaded = memehub.load(model)
        return loaded.tasks, loaded.meta.mapping
    return memehub.zero_shot(policy).tasks if policy else toolkit.known_tasks(source, benign), {}


def _harmful(known: toolkit.KnownMeme, tasks: Sequence[memehub.Task]) -> bool | None:
    """None if it has no label in any task that is about harm."""
    judged = [task for task in tasks if task.harmless and task.name in known.labels]
    return any(known.labels[task.name] not in task.harmless for task in judged) if judged else None


def _hashes(meme: memehub.Meme | None) -> list[tuple[bytes, int]]:
    """Of the picture upright, and also as it is stored, since Meta's hasher ignores EXIF."""
    from PIL import ExifTags, Image

    from memehub_known import pdq

    if meme is None:
        return []
    try:
        images, data = [meme.image()], meme.read()
    except memehub.MemehubError:
        return []
    with suppress(Exception):  # another format, or broken metadata
        stored = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "WEBP"))
        if stored.getexif().get(ExifTags.Base.Orientation) in range(2, 9):
            images.append(stored.convert("RGB"))
    return list(map(pdq.pdq_hash, images))
