"""Chat exports, laid out as DiscordChatExporter and Telegram Desktop write them.

Each function gives the files of one export, for `write_files` or `write_zip`:

    write_files("monday", discord_json([Said(1, "ann", "look", [picture(0, 1)]), Said(2, "bob")]))
"""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone

from helpers import csv_bytes, picture

GUILD, CHANNEL, CHAT = 900, 901, 1234567890
LEFT_OUT = "(File not included. Change data exporting settings to download.)"


@dataclass
class Said:
    number: int  # gives its id and its time, so that it is the same message in any export
    author: str
    text: str = ""
    pictures: list[bytes] = field(default_factory=list)
    extra: dict = field(default_factory=dict)  # fields of the JSON, in place of the usual ones

    @property
    def time(self):
        return datetime(2026, 3, 2, 10, tzinfo=UTC) + timedelta(seconds=self.number * 61.125)

    @property
    def author_id(self):
        return int(hashlib.sha256(self.author.encode()).hexdigest()[:14], 16)


def discord_link(number, channel=CHANNEL):
    return f"https://discord.com/channels/{GUILD}/{channel}/{number}"


def discord_name(suffix, channel=CHANNEL):
    return f"Cats, Dogs - general [{channel}]{suffix}"


class _Assets:
    def __init__(self, name, media):
        self.folder, self.media, self.files = f"{name}_Files", media, {}

    def add(self, name, data):
        if not self.media:
            return f"https://cdn.discordapp.com/attachments/1/2/{name}?ex=65&hm=ab&"
        self.files[f"{self.folder}/{name}"] = data
        return f"{self.folder}\\{name}"

    def attachments(self, said):
        return [self.add(f"image-{said.number}-{n}.png", x) for n, x in enumerate(said.pictures)]


def discord_json(messages, channel=CHANNEL, media=True):
    assets = _Assets(name := discord_name(".json", channel), media)

    def written(said):
        emoji = {"id": "7", "name": "cat", "imageUrl": assets.add("7-EMOJI.png", picture(2, 901))}
        return {
            "id": str(said.number),
            "type": "Default",
            "timestamp": said.time.isoformat(timespec="milliseconds"),
            "timestampEdited": None,
            "content": said.text,
            "author": {
                "id": str(said.author_id),
                "name": said.author,
                "discriminator": "0000",
                "nickname": said.author.title(),
                "isBot": False,
                "roles": [],
                "avatarUrl": assets.add(f"{said.author_id}-AVATAR.png", picture(1, 902)),
            },
            "attachments": [
                {"id": "5", "url": url, "fileName": "image.png"} for url in assets.attachments(said)
            ],
            "embeds": [],
            "stickers": [],
            "reactions": [{"emoji": emoji, "count": 1, "users": []}],
            "mentions": [],
        } | said.extra

    export = {
        "guild": {"id": str(GUILD), "name": "Cats, Dogs", "iconUrl": ""},
        "channel": {"id": str(channel), "type": "GuildTextChat", "name": "general"},
        "dateRange": {"after": None, "before": None},
        "messages": list(map(written, messages)),
        "messageCount": len(messages),
    }
    return {name: json.dumps(export, indent=2, ensure_ascii=False).encode(), **assets.files}


def discord_csv(messages, channel=CHANNEL, media=True, zone=0):
    assets = _Assets(name := discord_name(".csv", channel), media)
    table = []
    for said in messages:
        time = said.time.astimezone(timezone(timedelta(hours=zone)))
        date = time.isoformat(timespec="microseconds").replace("+", "0+")
        attachments = ",".join(assets.attachments(said))
        table.append([said.author_id, said.author, date, said.text, attachments, "cat (1)"])
    header = b"AuthorID,Author,Date,Content,Attachments,Reactions\r\n"
    return {name: header + csv_bytes(table, quoting=1), **assets.files}


def _telegram_chat(messages, chat, folder, media, files):
    def written(said):
        message = {
            "id": said.number,
            "type": "message",
            "date": (said.time + timedelta(hours=2)).strftime("%Y-%m-%dT%H:%M:%S"),
            "date_unixtime": str(int(said.time.timestamp())),
            "from": said.author,
            "from_id": f"user{said.author_id}",
        }
        assert len(said.pictures) < 2, "in Telegram, each picture of an album is a message"
        for data in said.pictures:
            stem = f"{folder}photos/photo_{said.number}@02-03-2026_10-00-00"
            files.update({f"{stem}.jpg": data, f"{stem}_thumb.jpg": data} if media else {})
            message |= {"photo": f"{stem}.jpg" if media else LEFT_OUT, "width": 64, "height": 64}
        return message | {"text": said.text, "text_entities": []} | said.extra

    kind = "private_supergroup"
    return {"name": "Cats", "type": kind, "id": chat, "messages": list(map(written, messages))}


def telegram(messages, chat=CHAT, media=True):
    export = _telegram_chat(messages, chat, "", media, files := {})
    return {"result.json": json.dumps(export, indent=1, ensure_ascii=False).encode(), **files}


def telegram_account(chats, left_chats=None):
    """Each is a dict of messages by chat id."""
    files = {"profile_pictures/photo_1.jpg": picture(1, 903)}
    export = {
        "about": "Here is the data you requested.",
        "personal_information": {"user_id": 1, "first_name": "Ann"},
        "profile_pictures": [{"photo": "profile_pictures/photo_1.jpg"}],
    }
    for name, own in (("chats", chats), ("left_chats", left_chats or {})):
        listed = [_telegram_chat(x, n, f"chats/chat_{n}/", True, files) for n, x in own.items()]
        export[name] = {"about": "This page lists all chats.", "list": listed}
    return {"result.json": json.dumps(export, indent=1).encode(), **files}
