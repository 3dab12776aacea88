"""Decisions as a table with a row for every file and post, which `train` reads too."""

from __future__ import annotations

import os
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from memehub import DataOptions, Meme
from memehub.toolkit import (
    NO_TEXT,
    Dataset,
    DiskFile,
    UnreadableError,
    atomic_write,
    count,
    disk_file,
    examples,
    notice,
    open_inputs,
    scratch,
    suffix_for,
    write_table,
)
from memehub_moderation.store.address import Place
from memehub_moderation.store.records import Post, Record
from memehub_moderation.store.reposts import find_reposts
from memehub_moderation.store.store import Store

_ABOUT = "name source post_id url reviewer time note repost_of representative".split()


@dataclass(frozen=True, eq=False)
class _Row:
    post: Post
    meme: Meme  # its file, or else a kept copy: its own, or that of the meme it is a repost of
    in_inputs: bool
    record: Record
    original: Record | None  # whose labels it has as a repost


def export_table(
    store: Store,
    inputs: Sequence[Meme],
    path: Path,
    copies: bool = True,
    options: Mapping[str, Any] | None = None,
) -> int:
    """Give the number of rows. With `copies`, pictures that the inputs lack go in a folder.

    With `options`, which are `find_reposts`'s, undecided inputs are searched for reposts.
    """
    rows = _rows(store, inputs, options)
    beside = path.parent.absolute() if copies else Path.cwd()  # a download could go anywhere
    folder = f"{path.stem}-pictures"
    # Then every picture must be found from the table, with no --images.
    whole = copies and not all(row.in_inputs for row in rows)
    names: dict[_Row, str] = {}
    written: dict[str, str] = {}
    for row in rows:
        file = row.meme.file
        if row.in_inputs and isinstance(file, DiskFile) and file.path.is_relative_to(beside):
            names[row] = file.path.relative_to(beside).as_posix()
        elif row.in_inputs and file and not whole:
            names[row] = str(file.name)
        elif not copies:
            names[row] = row.post.path or row.post.name
        else:
            if (digest := row.meme.digest()) not in written:
                written[digest], data = _named(folder, row.meme)
                with atomic_write(beside / written[digest]) as partial:
                    partial.write_bytes(data)
            names[row] = written[digest]
    if not copies and (absent := sum(not row.in_inputs for row in rows)):
        notice(
            f"The exported table names {count(absent, 'meme')} whose files are not under review. "
            'To train on those, use "Export with pictures".'
        )
    if whole:
        notice(f"Pictures that are not below the table's folder were copied to {beside / folder}.")
    _write(store, names, path)
    return len(rows)


def export_zip(
    store: Store, inputs: Sequence[Meme], path: Path, options: Mapping[str, Any] | None = None
) -> int:
    """The table with every picture. Gives the number of rows."""
    rows = _rows(store, inputs, options)
    written: dict[str, str] = {}
    with atomic_write(path) as partial, zipfile.ZipFile(partial, "w") as archive, scratch() as temp:
        for row in rows:
            if (digest := row.meme.digest()) not in written:
                written[digest], data = _named("images", row.meme)
                archive.writestr(written[digest], data)
        _write(store, {row: written[row.meme.digest()] for row in rows}, temp / "labels.csv")
        archive.write(temp / "labels.csv", "labels.csv")
    return len(rows)


def open_for_review(places: Sequence[Place], data: DataOptions) -> list[Dataset]:
    """As `open_inputs`, but without the exports that lie in a folder.

    Their corrected texts would make new memes of decided ones.
    """
    return open_inputs(places, "review", data)


def _rows(store: Store, inputs: Sequence[Meme], options: Mapping[str, Any] | None) -> list[_Row]:
    view = store.follow()
    view.refresh()
    records = view.records
    if options is not None:
        records |= find_reposts(store, records, inputs, **options)
    originals = {d: records.get(record.repost_of or "") for d, record in records.items()}
    decided = {d for d, record in records.items() if _labels(record, originals[d])}
    rows, undecided = [], []
    named: defaultdict[str, set[str]] = defaultdict(set)
    sources = set()
    for meme in inputs:
        sources.add(meme.source)
        with suppress(UnreadableError):
            if (digest := store.key(meme)) not in decided:
                undecided.append(_file_name(Post(meme.id, path=meme.source)))
            elif meme.read():
                post = Post(meme.id, path=meme.source)
                rows.append(_Row(post, meme, True, records[digest], originals[digest]))
                named[digest] |= {meme.id, _file_name(post)}
    files = {row.record.digest: row.meme for row in rows}
    lacking = []
    for digest in filter(decided.__contains__, records):
        record, original = records[digest], originals[digest]
        pictures = [files.get(digest), _kept(record), _kept(original)]
        if not (picture := next(filter(None, pictures), None)):
            lacking.append(digest[:12])
            continue
        for post in _other_posts(store, record, named[digest]):
            # Whoever removes memes by the export must not remove another that has its path now.
            if post.path in sources or _is_overwritten(post, record):
                post = replace(post, path="")
            rows.append(_Row(post, picture, False, record, original))
    if undecided:
        notice(f"Left out {count(len(undecided), 'file')} with no decision: {examples(undecided)}")
    if lacking:
        notice(
            f"The export lacks {count(len(lacking), 'decided meme')} of which no copy was kept: "
            f"{examples(lacking)}. Give their folder as an input."
        )
    return rows


def _other_posts(store: Store, record: Record, in_inputs: set[str]) -> list[Post]:
    posts = store.posts([record.digest], most=None)[record.digest]
    if not posts and not in_inputs:
        return [Post(_name_of(store, record))]
    if in_inputs:  # a renamed file has its row under its new name
        posts = [p for p in posts if not p.path or os.path.exists(p.path)]
    # The copy was named after one of the files, though a table may have called it otherwise.
    same = {Post(record.kept.name)} if record.kept and in_inputs else set()
    return [p for p in posts if p.post_id or p.url or not (p.name in in_inputs or p in same)]


def _is_overwritten(post: Post, record: Record) -> bool:
    if not record.kept or not os.path.isfile(post.path):
        return False
    with suppress(UnreadableError):
        return Meme(post.name, disk_file(Path(post.path))).digest() != record.kept.file_digest
    return False


def _kept(record: Record | None) -> Meme | None:
    return record.kept.meme if record and record.kept else None


def _labels(record: Record, original: Record | None) -> dict[str, str]:
    return (original.labels if original else {}) | record.labels


def _named(folder: str, meme: Meme) -> tuple[str, bytes]:
    data = meme.read()
    return f"{folder}/{meme.digest()[:16]}{suffix_for(data)}", data


def _write(store: Store, names: Mapping[_Row, str], path: Path) -> None:
    """An empty text leaves that meme to OCR."""
    tasks, fair = [task.name for task in store.tasks()], store.representative()
    captions = ["caption"] if any(row.meme.context for row in names) else []
    about = [f"exported {column}" if column in tasks else column for column in _ABOUT]
    table = []
    for row, name in names.items():
        record, post, labels = row.record, row.post, _labels(row.record, row.original)
        decided = record if record.labels or not row.original else row.original
        entry = decided.decision()
        assert entry is not None
        pictured = decided if row.meme is _kept(decided) else record
        text = row.meme.text if pictured.text is None else pictured.text
        cells = [name, "" if text is None else text or NO_TEXT]
        cells += [row.meme.context] * len(captions) + [labels.get(task, "") for task in tasks]
        cells += [_file_name(post), post.path, post.post_id, post.url, entry.reviewer, entry.time]
        cells += [entry.note, "" if decided is record else _name_of(store, decided)]
        table.append([*cells, "yes" if record.digest in fair else "no"])
        fair.discard(record.digest)  # it was drawn once, however many copies it has
    write_table(path, ["image", "text", *captions, *tasks, *about], table)


def _name_of(store: Store, record: Record) -> str:
    for post in store.posts([record.digest], most=1)[record.digest]:
        return _file_name(post)
    return record.kept.name if record.kept else record.digest[:12]


def _file_name(post: Post) -> str:
    """A file's id lacks its suffix."""
    path = PurePath(post.path)
    return post.name + path.suffix if PurePath(post.name).name == path.stem else post.name
