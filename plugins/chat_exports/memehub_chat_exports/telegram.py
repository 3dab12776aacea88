"""Telegram Desktop's JSON, of a chat or an account. See core.telegram.org/import-export"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import ijson

from memehub.toolkit import is_meme_name, iso_time
from memehub_chat_exports.export import Export, Message, head_of, outline

_CHAT_LISTS = ("chats.list.item", "left_chats.list.item")
# An account's export has these before its chats, and they can fill the part that is looked at.
_ACCOUNT = {"personal_information", "profile_pictures", "contacts.list"}
_SHOWN = {"sticker", "animation", "video_file", "video_message"}
_NOT_WORDS = {"mention", "mention_name", "custom_emoji"}


class Telegram(Export):
    how_to_include_media = (
        "Export again with photos, videos, stickers and GIFs ticked, and a higher size limit."
    )

    @classmethod
    def starts(cls, head: str) -> bool:
        paths = outline(head)
        if "messages.item" in paths:
            return {f"messages.item.{x}" for x in ("id", "type", "date")} <= paths
        if {"type", "id", "messages"} <= paths:
            return True
        listed = any(f"{chat}.messages" in paths for chat in _CHAT_LISTS)
        return listed or ("about" in paths and not _ACCOUNT.isdisjoint(paths))

    def is_left_out(self, media: str) -> bool:
        return media.startswith("(")  # as in "(File not included. Change data exporting…)"

    def messages(self) -> Iterator[Message | None]:
        self.decorations.add(".")  # Telegram makes a folder for each export
        with self.json() as stream:
            if "messages" in outline(head_of(self.file)):
                chat = {"id": self.value("id"), "type": self.value("type")}
                yield from (self._message(chat, x) for x in ijson.items(stream, "messages.item"))
            else:
                yield from (self._message(*pair) for pair in _of_account(stream))

    def _message(self, chat: dict[str, Any], message: dict[str, Any]) -> Message | None:
        # A service message's photo is the group's new avatar.
        if message.get("type") == "service":
            return None
        author_id = str(message.get("from_id") or message.get("from") or "")
        author = str(message.get("from") or author_id)  # a deleted account has no name
        self.authors.add((author_id, author))
        if not (media := message.get("photo") or _shown_file(message)):
            return None
        number = int(message["id"])
        # Only supergroups and channels have links, and not for messages from before they were one.
        linked = number > 0 and str(chat.get("type")).endswith(("supergroup", "channel"))
        return Message(
            post_id=f"{chat['id']}/{number}",  # each chat numbers its own messages
            media=[media],
            caption=_words(message.get("text") or ""),
            author_id=author_id,
            author=author,
            time=_time(message, "date"),
            edited=_time(message, "edited"),
            url=f"https://t.me/c/{chat['id']}/{number}" if linked else None,
        )


def _time(message: dict[str, Any], field: str) -> str | None:
    """The field itself is in the local time of whoever exported it."""
    if seconds := message.get(f"{field}_unixtime"):
        return datetime.fromtimestamp(int(seconds), UTC).isoformat()
    return iso_time(message.get(field) or "")


def _of_account(stream: Any) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each message with its chat, whose id and type come before its messages."""
    chat: dict[str, Any] = {}
    fields = {f"{x}.{name}": name for x in _CHAT_LISTS for name in ("id", "type")}
    messages = {f"{x}.messages.item" for x in _CHAT_LISTS}

    def events() -> Iterator[tuple[str, str, Any]]:
        for path, event, value in ijson.parse(stream):
            if path in fields:
                chat[fields[path]] = value
            yield "message" if path in messages else path, event, value

    for message in ijson.items(events(), "message"):
        yield chat, message


def _shown_file(message: dict[str, Any]) -> str | None:
    """A sticker, a clip, or a picture that was sent as a file."""
    if not (file := message.get("file")):
        return None
    if "media_type" in message:
        return file if message["media_type"] in _SHOWN else None
    is_picture = str(message.get("mime_type")).startswith(("image/", "video/"))
    return file if is_picture or is_meme_name(file) else None


def _words(text: str | list[Any]) -> str:
    parts = [text] if isinstance(text, str) else text
    return "".join(map(_words_of, parts))


def _words_of(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return part
    return " " if part.get("type") in _NOT_WORDS else part.get("text", "")
