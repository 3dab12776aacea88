"""Time and memory to open a long chat export, in which one message in 500 has a picture.

python benchmarks/chat_exports.py [MESSAGES]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from memehub import DataOptions
from memehub.toolkit import open_inputs

TEXT = "did anyone see the match last night"
DATE = "2026-03-02T10:00:00.123+00:00"


def discord_json(number: int, picture: str) -> str:
    author = {"id": str(number % 999), "name": f"user{number % 999}", "discriminator": "0000"}
    profile = {"nickname": "Somebody", "color": None, "isBot": False, "roles": (), "avatarUrl": ""}
    message = {"id": str(number), "type": "Default", "timestamp": DATE, "content": TEXT}
    lists = dict.fromkeys(["embeds", "stickers", "reactions", "mentions", "inlineEmojis"], ())
    attachments = [{"url": picture}] if picture else []
    about = {"author": author | profile, "attachments": attachments, "isPinned": False}
    return "," * (number > 1) + json.dumps(message | about | lists)


def discord_csv(number: int, picture: str) -> str:
    date = f"{DATE[:20]}{number // 500:06}"
    return f'"{number % 999}","user{number % 999}","{date}","{TEXT}","{picture}",""\n'


def telegram(number: int, picture: str) -> str:
    message = {"id": number, "type": "message", "date": DATE[:19], "date_unixtime": "1772445600"}
    author = {"from": f"User {number % 999}", "from_id": f"user{number % 999}"}
    text = {"text": TEXT, "text_entities": [{"type": "plain", "text": TEXT}]}
    photo = {"photo": picture} if picture else {}
    return "," * (number > 1) + json.dumps(message | author | photo | text)


CHAT = '{"type": "private_supergroup", "id": 1, "messages": ['
GUILD = '{"guild": {"id": "1", "iconUrl": ""}, "channel": {"id": "2"}, "messages": ['
FORMATS: dict[str, tuple[str, Callable[[int, str], str], str]] = {
    "discord.json": (GUILD, discord_json, "]}"),
    "discord.csv": ("AuthorID,Author,Date,Content,Attachments,Reactions\n", discord_csv, ""),
    "telegram.json": (CHAT, telegram, "]}"),
    "account.json": ('{"chats": {"list": [' + CHAT, telegram, "]}]}}"),
}


def measure(path: str) -> None:
    start = time.process_time()
    (dataset,) = open_inputs(path, "classify", DataOptions())
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"{Path(path).name}: {Path(path).stat().st_size / 2**20:.0f} MiB, {len(dataset.memes)} "
        f"posts, {seconds:.1f} s of processor time, {peak / 1024:.0f} MiB at most"
    )


def main(messages: int) -> None:
    for name, (start, write, end) in FORMATS.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "media").mkdir()
            Path(folder, "media/a.png").touch()
            with open(path := Path(folder, name), "w") as stream:
                stream.write(start)
                for number in range(1, messages + 1):
                    stream.write(write(number, "" if number % 500 else "media/a.png"))
                stream.write(end)
            # In a process of its own, so that its peak is its own.
            subprocess.run([sys.executable, __file__, path], check=True)


if __name__ == "__main__":
    given = sys.argv[1] if sys.argv[1:] else "1000000"
    if given.isdecimal():
        main(int(given))
    else:
        measure(given)
