"""DiscordChatExporter's JSON and CSV, as its JsonMessageWriter and CsvMessageWriter write them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import ijson

from memehub.toolkit import describes_the_row, is_meme_name, iso_time, name_key
from memehub_chat_exports.export import Export, Message, head_of, open_text, outline

# As --markdown false writes custom emoji, mentions, commands and times.
_CODES = re.compile(
    r"<(?:a?:\w+:|@[!&]?|#|/[-\w ]{1,100}:)\d+>|<t:-?\d+(?::\w)?>|@(?:everyone|here)\b", re.ASCII
)
# By default a custom emoji is ":name:". Between two words, as in 12:30:45, that is plain text.
_LIKE_EMOJI = re.compile(r"(?<!\w)(?::\w{2,32}:)+|(?::\w{2,32}:)+(?!\w)", re.ASCII)
_COLUMNS = ("authorid", "author", "date", "content", "attachments")
_TITLE_ROWS = 20
_WEB = ("http://", "https://")


class _Discord(Export):
    how_to_include_media = 'Export again with --media, or with "Download assets" ticked.'

    def is_left_out(self, media: str) -> bool:
        return media.startswith(_WEB)


class DiscordJson(_Discord):
    @classmethod
    def starts(cls, head: str) -> bool:
        paths = outline(head)
        message = {
            f"messages.item.{x}" for x in ("timestamp", "author.id", "attachments", "embeds")
        }
        return {"guild", "channel", "messages"} <= paths or message <= paths

    def messages(self) -> Iterator[Message | None]:
        server = self.value("guild") or {}
        guild, channel = str(server.get("id", "")), self.value("channel.id")
        # Direct messages belong to a guild that is made up, with the id 0.
        link = f"https://discord.com/channels/{'@me' if guild == '0' else guild}/{channel}"
        self.decorations.add(str(server.get("iconUrl") or ""))
        with self.json() as stream:
            for message in ijson.items(stream, "messages.item"):
                yield self._message(message, link if guild and channel else None)

    def _message(self, message: dict[str, Any], link: str | None) -> Message | None:
        user = message.get("author") or {}
        author_id, author = str(user.get("id") or user.get("name") or ""), _user_name(user)
        self.authors.add((author_id, author))
        self.decorations.add(str(user.get("avatarUrl") or ""))
        parts = [message, message.get("forwardedMessage") or {}]
        if not (media := list(dict.fromkeys(x for part in parts for x in _media(part)))):
            return None
        texts = (_without_codes(x.get("content") or "", x.get("inlineEmojis")) for x in parts)
        # A link that Discord shows as its picture, and mentions as the exporter spells them out.
        hidden = [x.get("url") for part in parts for x in part.get("embeds") or () if _embedded(x)]
        for other in message.get("mentions") or ():
            hidden += [f"@{name}" for name in (other.get("nickname"), other.get("name")) if name]
        return Message(
            post_id=str(message["id"]),
            media=media,
            caption=_without("\n".join(texts), filter(None, hidden)),
            author_id=author_id,
            author=author,
            time=iso_time(message.get("timestamp") or ""),
            edited=iso_time(message.get("timestampEdited") or ""),
            url=link and f"{link}/{message['id']}",
        )


class DiscordCsv(_Discord):
    """Any column that a moderator has added holds labels."""

    @classmethod
    def starts(cls, head: str) -> bool:
        return _separator(head) is not None

    def messages(self) -> Iterator[Message | None]:
        separator = _separator(head_of(self.file))
        assert separator
        first_at: dict[str, list[str]] = {}
        with open_text(self.file, self.encoding) as text:
            rows = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
            header = next(filter(_is_header, rows))
            keys = list(map(name_key, header))
            usual = [keys.index(column) for column in _COLUMNS]
            added = {
                name.strip(): place
                for place, name in enumerate(header)
                if keys[place] not in (*_COLUMNS, "") and not describes_the_row(name)
            }
            for row in rows:
                if not any(map(str.strip, row)) or row == header:
                    continue
                if any(row[len(header) :]):
                    raise csv.Error(f"line {rows.line_num} has more cells than the header")
                row += [""] * (len(header) - len(row))
                author_id, author, date, content, attachments = (row[x].strip() for x in usual)
                self.authors.add((author_id, author))
                if not (media := list(filter(_may_be_picture, _listed(attachments)))):
                    yield None
                    continue
                # No message has an id here. Older exports and spreadsheets give only the minute.
                post_id = f"{author_id}@{iso_time(date) or date}"
                if not iso_time(date) or first_at.setdefault(post_id, media) != media:
                    post_id += f"/{_file_name(media[0])}"
                yield Message(
                    post_id=post_id,
                    media=media,
                    caption=_without_codes(content),
                    author_id=author_id,
                    author=author or author_id,
                    time=iso_time(date),
                    labels={name: row[place] for name, place in added.items()},
                )

    def words(self, caption: str) -> str:
        """Mentions are not listed here, so a word after an @ is one if it is an author's name."""
        names = re.findall(r"@([\w.]*\w)", caption)
        mentions = [f"@{name}" for name in names if name.casefold() in self._people]
        return super().words(_without(caption, mentions))

    @cached_property
    def _people(self) -> set[str]:
        return {name.casefold() for _, name in self.authors}


def _media(message: dict[str, Any]) -> Iterator[str]:
    for attachment in message.get("attachments") or ():
        if _may_be_picture(attachment["url"]):
            yield attachment["url"]
    for embed in message.get("embeds") or ():
        yield from _embedded(embed)
    for sticker in message.get("stickers") or ():
        yield sticker["sourceUrl"]


def _embedded(embed: dict[str, Any]) -> list[str]:
    def url(part: dict[str, Any] | None) -> str:
        return (part or {}).get("url") or ""

    # The "video" of a site such as YouTube is its player.
    if is_meme_name(_file_name(clip := url(embed.get("video")))):
        return [clip]
    images = [embed.get("image"), *(embed.get("images") or ())]
    # A link to a bare picture has only a "thumbnail", which is that picture.
    if not any(images) and not any(map(embed.get, ("title", "description", "author", "video"))):
        images = [embed.get("thumbnail")]
    return list(filter(None, map(url, images)))


def _file_name(media: str) -> str:
    path = urlsplit(media).path if media.startswith(_WEB) else media
    return re.split(r"[\\/]", path)[-1]


def _may_be_picture(attachment: str) -> bool:
    """Discord shows an attachment by its suffix, and keeps the suffix when it is downloaded."""
    name = _file_name(attachment)
    return is_meme_name(name) or (bool(name) and "." not in name)


def _listed(cell: str) -> list[str]:
    """Commas part the attachments, and are also in the names of guilds, and so of folders."""
    first, *rest = cell.split(",")
    paths = [first]
    for piece in rest:
        if piece.strip().startswith(_WEB) or _is_whole(paths[-1]):
            paths.append(piece.strip())
        else:
            paths[-1] += f",{piece}"
    return paths


def _is_whole(path: str) -> bool:
    return path.startswith(_WEB) or bool(re.search(r"\.\w{1,5}$", path))


def _separator(head: str) -> str | None:
    """A spreadsheet may have saved it again, with another separator or under a title."""
    for line in islice(head.splitlines(), _TITLE_ROWS):
        for separator in ",;\t|":
            if _is_header([cell.strip('" ') for cell in line.split(separator)]):
                return separator
    return None


def _is_header(row: list[str]) -> bool:
    return len(row) >= len(_COLUMNS) and set(map(name_key, row)) >= set(_COLUMNS)


def _user_name(user: dict[str, Any]) -> str:
    """As in the CSV. Anyone can take a nickname, but not another's user name."""
    name, number = str(user.get("name") or ""), str(user.get("discriminator") or "")
    return f"{name}#{number}" if number.strip("0") else name


def _without_codes(text: str, emoji: list[dict[str, Any]] | None = None) -> str:
    """`emoji` are the text's own, where the export lists them. A member can type ":word:" too."""
    text = _CODES.sub(" ", text)
    if emoji is None:
        return _LIKE_EMOJI.sub(" ", text)
    for one in emoji:
        text = text.replace(f":{one['name']}:", " ")
    return text


def _without(text: str, parts: Iterable[str]) -> str:
    for part in sorted(parts, key=len, reverse=True):
        text = re.sub(rf"{re.escape(part)}(?![A-Za-z0-9_])", " ", text)
    return text
