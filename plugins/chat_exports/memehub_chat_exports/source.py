"""Find the exports in a file, a folder or a ZIP, and join their messages to their pictures."""

from __future__ import annotations

import csv
import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import ijson

from memehub import Meme, MemehubError, Source, UsageError
from memehub.toolkit import (
    READ_ERRORS,
    DiskFile,
    File,
    count,
    describe,
    files_in,
    inform,
    is_meme,
    is_meme_name,
    notice,
)
from memehub_chat_exports.discord import DiscordCsv, DiscordJson
from memehub_chat_exports.export import Export, Message, head_of
from memehub_chat_exports.telegram import Telegram

_FORMATS: dict[str, tuple[type[Export], ...]] = {
    ".json": (DiscordJson, Telegram),
    ".csv": (DiscordCsv,),
}
# The last four come from a message that is not shaped as its program writes it.
_DAMAGE = (
    *READ_ERRORS,
    ijson.JSONError,
    csv.Error,
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
)
_HTML_EXPORT = re.compile(r"(^|/)messages\.html$|\.html_Files/")  # both programs' default
_VECTOR_STICKERS = (".tgs", ".json")


class ChatExports(Source):
    """DiscordChatExporter's JSON and CSV, and Telegram Desktop's JSON."""

    name = "chat_exports"

    @classmethod
    def recognises(cls, place: str) -> bool:
        # To list a web address would crawl it.
        if place.startswith(("http:", "https:")) and not place.endswith((*_FORMATS, ".zip")):
            return False
        try:
            # Any names can be read as cp437, and only their suffixes matter here.
            files = files_in(place, "cp437")
        except MemehubError:  # whatever reads it next will say what is wrong
            return False
        if any(map(_format_of, files)):
            return True
        if any(_HTML_EXPORT.search(str(file.name)) for file in files):
            notice("A chat exported as HTML gives only its pictures. For authors, export as JSON.")
        return False

    def posts(self) -> Iterator[tuple[Meme, Mapping[str, str]]]:
        files = sorted(files_in(self.place, self.encoding), key=lambda file: file.name)
        exports = [kind(file, self.encoding) for file in files if (kind := _format_of(file))]
        is_lone = not os.path.isdir(self.place) and self.place.lower().endswith(tuple(_FORMATS))
        pictures = _Pictures(self.place, None if is_lone else files, self.images)
        messages: list[tuple[Export, Message]] = []
        failures: list[Meme] = []
        without_picture = 0
        for export in exports:
            own, skipped, failure = _read(export)
            messages += [(export, message) for message in own]
            without_picture += skipped
            failures += [failure] if failure else []
        posts = _each_once(messages, pictures)
        if without_picture:
            inform(f"Did not judge {count(without_picture, 'message')} with no picture.")
        for error, times in Counter(meme.error for meme, _ in posts if meme.error).items():
            notice(f"Cannot judge {count(times, 'post')}: {error}")
        namesakes = Counter(name for _, name in set().union(*(x.authors for x in exports)))
        for meme, message in posts:
            if namesakes[message.author] > 1:
                meme.author = f"{message.author} ({message.author_id})"
            yield meme, message.labels
        others = [] if is_lone or self.images else _other_pictures(files, exports, pictures.posted)
        yield from ((meme, {}) for meme in (*failures, *others))


def _format_of(file: File) -> type[Export] | None:
    if kinds := _FORMATS.get(file.name.suffix.lower()):
        with suppress(*READ_ERRORS):
            head = head_of(file)
            return next((kind for kind in kinds if kind.starts(head)), None)
    return None


def _read(export: Export) -> tuple[list[Message], int, Meme | None]:
    """The messages with pictures, how many have none, and an error row if it broke off."""
    messages, skipped = [], 0
    try:
        for message in export.messages():
            if message:
                messages.append(message)
            else:
                skipped += 1
    except _DAMAGE as error:
        if isinstance(error, UnicodeDecodeError):
            problem = f"it is not {error.encoding} text. Save it as UTF-8, or give --encoding"
        else:
            cause = describe(error).splitlines()[0]
            problem = f"it is cut short or damaged ({cause}). Export it again"
        done = count(len(messages) + skipped, "message")
        file = export.file
        return messages, skipped, Meme(str(file.name), file, error=f"after {done}, {problem}")
    return messages, skipped, None


def _each_once(
    messages: Sequence[tuple[Export, Message]], pictures: _Pictures
) -> list[tuple[Meme, Message]]:
    """Exports may overlap. Of a post, take the one that has its picture and its latest edit."""
    # Discord's CSV has no ids, so its rows take those of the JSON where both were given.
    linked = {(x.author_id, x.time): x for _, x in messages if x.url and x.time}
    versions: dict[str, list[tuple[Meme, Message]]] = {}
    for export, message in messages:
        twin = linked.get((message.author_id, message.time or ""))
        if twin and isinstance(export, DiscordCsv):
            message = twin.model_copy(update={"media": message.media, "labels": message.labels})
        for meme in _memes(export, message, pictures):
            versions.setdefault(meme.id, []).append((meme, message))
    posts = []
    for same in versions.values():
        meme, message = max(reversed(same), key=lambda x: (bool(x[0].file), x[1].edited or ""))
        labels = {task: cell for _, x in same for task, cell in x.labels.items() if cell.strip()}
        posts.append((meme, message.model_copy(update={"labels": labels})))
    return posts


def _memes(export: Export, message: Message, pictures: _Pictures) -> Iterator[Meme]:
    beside = export.file.name.parent
    for number, media in enumerate(message.media, 1):
        meme = Meme(
            message.post_id if number == 1 else f"{message.post_id}#{number}",
            None,
            context=export.words(message.caption),
            post_id=message.post_id,
            url=message.url,
            author=message.author or None,
            time=message.time,
        )
        if export.is_left_out(media):
            meme.error = f"the picture was not downloaded. {export.how_to_include_media}"
        elif media.lower().endswith(_VECTOR_STICKERS):
            meme.error = "animated stickers in the Lottie format cannot be read."
        # A file's own name may hold %20, so the path is first taken as it is.
        elif file := pictures.find(beside, media) or pictures.find(beside, unquote(media)):
            meme.file = file
        else:
            meme.error = "the picture is missing. If the media is elsewhere, give --images FOLDER."
        yield meme


class _Pictures:
    """A path in an export is only ever looked up among the files that the user gave."""

    def __init__(self, place: str, files: Sequence[File] | None, images: str | None) -> None:
        """With no `files`, `place` is an export, and each folder beside it is listed if named."""
        self._is_lone = files is None
        self._root = (re.sub(r"[^\\/]*$", "", place) or "./") if self._is_lone else place
        self._files = {_folded(file.name): file for file in files or ()}
        if images and not os.path.exists(images):
            raise UsageError(f"--images {images} does not exist")
        self._elsewhere = {_folded(x.name): x for x in files_in(images)} if images else {}
        self._listed: set[str] = set()
        self.posted: set[File] = set()

    def find(self, beside: PurePosixPath, media: str) -> File | None:
        path = PurePosixPath(posixpath.normpath(media.replace("\\", "/")))
        tails = [path]
        if re.match(r"([a-z]:)?/", str(path), re.IGNORECASE):
            # Discord's media folder was outside the export's, and may have been moved in since.
            tails = [PurePosixPath(*path.parts[start:]) for start in range(1, len(path.parts) - 1)]
        for tail in tails:
            if self._is_lone and tail.parts:
                self._list(tail.parts[0])
            for name in (beside / tail, tail) if tail != path else (beside / tail,):
                file = self._files.get(_folded(name))
                if file and not (isinstance(file, DiskFile) and self._leads_out(file.path)):
                    self.posted.add(file)
                    return file
        endings = (_folded("/".join(path.parts[start:])) for start in range(len(path.parts)))
        return next(filter(None, map(self._elsewhere.get, endings)), None)

    def _list(self, top: str) -> None:
        if top in self._listed or top == ".." or "\0" in top or top.lower().endswith(".zip"):
            return
        self._listed.add(top)
        if self._leads_out(Path(self._root + top)):
            return
        with suppress(MemehubError):
            for file in files_in(self._root + top):
                self._files[_folded(top if is_meme_name(top) else top / file.name)] = file

    def _leads_out(self, path: Path) -> bool:
        """By a symbolic link, which an unpacked archive may hold."""
        return not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self._root))


def _folded(name: str | PurePosixPath) -> str:
    # macOS stores accents decomposed.
    return unicodedata.normalize("NFC", posixpath.normpath(name))


def _other_pictures(
    files: Sequence[File], exports: Sequence[Export], posted: set[File]
) -> list[Meme]:
    """Those in no folder of an export's media, where its avatars, emoji and thumbnails are."""
    taken = {file.name.parent for file in posted}
    for export in exports:
        beside = export.file.name.parent
        taken.add(beside / f"{export.file.name.name}_Files")
        tops = (re.split(r"[\\/]", path)[0] for path in export.decorations)
        taken |= {beside / top for top in tops if top}
    # `review --export` copies pictures to beside its table.
    tables = (file.name for file in files if file.name.suffix in (".csv", ".xlsx", ".jsonl"))
    taken |= {name.with_name(f"{name.stem}-pictures") for name in tables}
    rest = [file for file in files if file not in posted and is_meme(file)]
    others = [file for file in rest if taken.isdisjoint((file.name, *file.name.parents))]
    if passed_over := len(rest) - len(others):
        inform(f"Passed over {count(passed_over, 'picture')} in no post, such as avatars.")
    if others:
        inform(f"Also found {count(len(others), 'picture')} beside the exports, with no author.")
    return [Meme(str(file.name), file) for file in others]
