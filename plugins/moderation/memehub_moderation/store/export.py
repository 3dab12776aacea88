"""The decided posts as a table, which `train` reads too, or as the list of those to take down."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PurePath
from typing import IO, Any

import sqlalchemy as sa

from memehub import Classifier, Meme, MissingComponentError, progress_bar, toolkit
from memehub.toolkit import UnreadableError, count, examples, notice
from memehub_moderation.store import intake, queries, sql
from memehub_moderation.store.copies import kept_meme
from memehub_moderation.store.identity import meme_digest
from memehub_moderation.store.labels import InForce, broken, message_for
from memehub_moderation.store.queries import to_take_down
from memehub_moderation.store.schema import Labels, cases, decisions, memes, posts
from memehub_moderation.store.store import Store

_ABOUT = "name source post_id url author posted reviewer time note repost_of representative".split()
_TAKE_DOWN = "author rule message url source post_id name posted done".split()
_POSTS = (
    sa.select(posts, memes.c.file_digest)
    .join(memes, memes.c.digest == posts.c.meme)
    .where(posts.c.labels != {})
    .order_by(posts.c.number)
)
_CASES = queries.CASES.add_columns(posts.c.path).outerjoin(posts, posts.c.number == cases.c.post)
_LATEST = (
    sa.select(*decisions.c["case_id", "post", "kind", "reviewer", "time", "note"])
    .where(decisions.c.kind.in_(["label", "appeal"]), ~decisions.c.undone)
    .order_by(decisions.c.number)
)


@dataclass(eq=False)
class DecidedPost:
    meme: Meme  # its own details, with its file or else its case's copy, and any corrected text
    labels: Labels
    path: str
    in_inputs: bool  # `meme` has its own file
    decision: sql.Row | None
    repost_of: str
    fair: bool
    done: bool


def decided_posts(
    store: Store,
    inputs: Sequence[Meme] = (),
    classifier: Callable[[], Classifier] | None = None,
    take_down: Collection[str] | None = None,
) -> list[DecidedPost]:
    """It stores nothing. With a `classifier`, undecided inputs are searched for reposts.

    With `take_down`, only the posts that break a rule: of those places, if there are any.
    """
    files, reposts = _locate(store, inputs, classifier)
    with store.read() as db:
        stored, fair, tasks = db.execute(_POSTS).all(), queries.representative(db), sql.tasks(db)
        listed = set(db.scalars(sa.select(posts.c.number).where(to_take_down(take_down or ()))))
        known = {case.id: case for case in db.execute(_CASES.where(cases.c.first > 0))}
        rows = db.execute(_LATEST).all()
    latest = {(row.case_id, row.post if row.kind == "appeal" else None): row for row in rows}
    found, sources = [], {meme.source for meme in inputs}

    def add(meme: Meme, case: sql.Row, labels: Labels, path: str, post: Any = None) -> None:
        own, digest = post and post.own, post.meme if post else meme_digest(meme)
        decision = latest.get((case.id, post.number if own else None))
        original = "" if own or digest == case.id else _file_name(case.name, case.path or "")
        # A case was drawn once, however many posts it has.
        is_fair = bool(labels == case.labels and meme.file and fair.pop(case.id, None))
        in_inputs, done = not post or post.number in files, bool(post and post.done)
        meme = meme if case.correction is None else replace(meme, text=case.correction)
        found.append(DecidedPost(meme, labels, path, in_inputs, decision, original, is_fair, done))

    for post in stored:
        file, case = files.get(post.number), known.get(post.case_id)
        if case and (take_down is None or post.number in listed or (file and post.harmful)):
            meme = replace(file or kept_meme(store, case), id=post.name)
            for name in ("post_id", "url", "author", "time"):
                setattr(meme, name, getattr(post, name) or None)
            # Whoever removes posts by the export must not remove another that has its path now.
            path = "" if post.path in sources or _is_overwritten(post) else post.path
            add(meme, case, post.labels, file.source if file else path, post)
    for meme, case_id, labels in reposts:
        if case_id in known and (take_down is None or broken(tasks, labels)):
            add(meme, known[case_id], labels, meme.source)
    return found


def write_export(store: Store, decided: Sequence[DecidedPost], path: Path, harmful: bool) -> int:
    """Gives the number of rows. For training, pictures that the inputs lack go in a folder."""
    if path.suffix.lower() == ".zip":
        with toolkit.atomic_write(path) as staging, staging.open("wb") as stream:
            return write_zip(store, decided, stream, harmful)
    beside, folder = path.parent.absolute(), f"{path.stem}-pictures"
    decided = decided if harmful else _pictured(decided)
    # Then every picture must be found from the table, with no --images.
    copying = not harmful and not all(post.in_inputs for post in decided)

    def save(name: str, data: bytes) -> None:
        with toolkit.atomic_write(beside / name) as staging:
            staging.write_bytes(data)

    copy = _copier(folder, save)
    images = [_image(post, beside, copy if copying else None) for post in decided]
    if copying:
        notice(f"Pictures that are not below the table's folder were copied to {beside / folder}.")
    toolkit.write_table(path, *_table(store, decided, images, harmful))
    return len(decided)


def write_zip(
    store: Store, decided: Sequence[DecidedPost], stream: IO[bytes], harmful: bool = False
) -> int:
    """The table with every picture. Gives the number of rows."""
    decided = decided if harmful else _pictured(decided)
    with zipfile.ZipFile(stream, "w") as archive:
        copy = _copier("images", archive.writestr)
        images = [copy(post.meme) if post.meme.file else "" for post in decided]
        archive.writestr("labels.csv", toolkit.csv_bytes(*_table(store, decided, images, harmful)))
    return len(decided)


def download(store: Store, decided: Sequence[DecidedPost], harmful: bool) -> bytes:
    """A CSV that could be saved anywhere."""
    decided = decided if harmful else _pictured(decided)
    if not harmful and (absent := sum(not post.in_inputs for post in decided)):
        notice(
            f"The exported table names {count(absent, 'meme')} whose files are not under review. "
            'To train on those, use "Export with pictures".'
        )
    return toolkit.csv_bytes(
        *_table(store, decided, [_image(x, Path.cwd()) for x in decided], harmful)
    )


def _locate(
    store: Store, inputs: Sequence[Meme], classifier: Callable[[], Classifier] | None
) -> tuple[dict[int, Meme], list[tuple[Meme, str, Labels]]]:
    """The inputs that are decided posts, by number; and those that a page would find reposts."""
    files, cases_of, unknown, undecided = {}, {}, [], []
    for meme in inputs:
        with suppress(UnreadableError):
            meme.digest()
            with store.read() as db:
                digest, post, case, erased = intake.find(db, meme)
            if post and post.meme == digest and post.labels:
                files[post.number] = meme
            elif case and case.labels:
                cases_of[meme] = case.id
            elif not erased:
                text = case.correction if case and case.correction is not None else meme.text
                unknown.append((meme, replace(meme, text=text)))
    originals = _originals([judged for _, judged in unknown], classifier)
    cases_of |= {meme: case_id for (meme, _), case_id in zip(unknown, originals, strict=True)}
    reposts, labels = [], cache(partial(_labels_of_new_post, store))
    for meme, case_id in cases_of.items():
        if labels(case_id):
            reposts.append((meme, case_id, labels(case_id)))
        else:
            undecided.append(_file_name(meme.id, meme.source))
    if undecided:
        notice(f"Left out {count(len(undecided), 'file')} with no decision: {examples(undecided)}")
    return files, reposts


def _originals(files: Sequence[Meme], classifier: Callable[[], Classifier] | None) -> list[str]:
    """For each, the case that it would join, if any."""
    found = []
    try:
        rows = classifier().classify(files, costly=False) if files and classifier else ()
    except MissingComponentError as error:
        notice(f"The export lacks any repost that no page has seen: {error}")
        rows = ()
    with progress_bar("Looking for reposts", len(files) if rows else 0) as advance:
        for row in rows:
            found.append(row.match.key if row.match and row.match.same else "")
            advance(1)
    return found or [""] * len(files)


def _labels_of_new_post(store: Store, case_id: str) -> Labels:
    with store.read() as db:
        state = InForce(sql.select(db, decisions, case_id=case_id))
        return state.labels_of(0, sql.last_number(db, decisions))


def _pictured(decided: Sequence[DecidedPost]) -> list[DecidedPost]:
    if lacking := [post.meme.id for post in decided if not post.meme.file]:
        notice(
            f"The export lacks {count(len(lacking), 'decided post')} of which no picture is kept: "
            f"{examples(lacking)}. Give their folder as an input."
        )
    return [post for post in decided if post.meme.file]


def _is_overwritten(post: sql.Row) -> bool:
    if not os.path.isfile(post.path):
        return False
    with suppress(UnreadableError):
        return Meme(post.name, toolkit.disk_file(Path(post.path))).digest() != post.file_digest
    return False


def _copier(folder: str, save: Callable[[str, bytes], None]) -> Callable[[Meme], str]:
    """It saves each picture once, and gives its name."""
    written: dict[str, str] = {}

    def copy(meme: Meme) -> str:
        if (digest := meme.digest()) not in written:
            data = meme.read()
            written[digest] = f"{folder}/{digest[:16]}{toolkit.suffix_for(data)}"
            save(written[digest], data)
        return written[digest]

    return copy


def _image(post: DecidedPost, beside: Path, copy: Callable[[Meme], str] | None = None) -> str:
    file = post.meme.file
    if post.in_inputs and isinstance(file, toolkit.DiskFile) and file.path.is_relative_to(beside):
        return file.path.relative_to(beside).as_posix()
    if copy:
        return copy(post.meme)
    return str(file.name) if post.in_inputs and file else post.path or post.meme.id


def _table(
    store: Store, decided: Sequence[DecidedPost], images: Sequence[str], harmful: bool
) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. An empty text leaves that meme to OCR."""
    tasks = store.tasks()
    names = [task.name for task in tasks]
    captions = ["caption"] if any(post.meme.context for post in decided) else []
    before, after = ["image", "text", *captions], _ABOUT
    if harmful:
        before, after = [*_TAKE_DOWN, *before], [x for x in _ABOUT if x not in _TAKE_DOWN]
    rows = []
    for post, image in zip(decided, images, strict=True):
        meme = post.meme
        cells = {
            "image": image,
            "text": "" if meme.text is None else meme.text or toolkit.NO_TEXT,
            "caption": meme.context,
            "name": _file_name(meme.id, post.path),
            "source": post.path,
            "posted": meme.time or "",
            "repost_of": post.repost_of,
            "representative": "yes" if post.fair else "no",
            "rule": ", ".join(broken(tasks, post.labels).values()),
            "message": message_for(tasks, post.labels),
            "done": "yes" if post.done else "no",
        }
        cells |= {name: getattr(meme, name) or "" for name in ("post_id", "url", "author")}
        cells |= {name: getattr(post.decision, name, "") for name in ("reviewer", "time", "note")}
        labels = [post.labels.get(name, "") for name in names]
        rows.append([*map(cells.__getitem__, before), *labels, *map(cells.__getitem__, after)])
    if harmful:  # by author, and the unknown last
        rows.sort(key=lambda row: (not row[0], row[0].casefold()))
        names = [f"label for {name}" if name in before else name for name in names]
    return [*before, *names, *(f"exported {x}" if x in names else x for x in after)], rows


def _file_name(name: str, path: str) -> str:
    """A file's id lacks its suffix."""
    file = PurePath(path)
    return name + file.suffix if PurePath(name).name == file.stem else name
