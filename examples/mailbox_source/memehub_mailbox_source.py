import mailbox
from collections.abc import Iterator
from contextlib import closing
from email import message_from_bytes, policy

import memehub


class Mailbox(memehub.Source):
    """The pictures in a mailing list's .mbox archive. A moderator's X-Verdict is their label."""

    name = "mailbox"

    @classmethod
    def recognises(cls, place: str) -> bool:
        return place.lower().endswith(".mbox")

    def posts(self) -> Iterator[tuple[memehub.Meme, dict[str, str]]]:
        with closing(mailbox.mbox(self.place, create=False)) as box:
            for key in box.iterkeys():
                mail = message_from_bytes(box.get_bytes(key), policy=policy.default)
                for number, part in enumerate(mail.walk()):
                    if part.get_content_maintype() == "image":
                        meme = memehub.Meme.from_bytes(part.get_content(), f"{key}-{number}")
                        meme.context = str(mail.get("Subject", ""))
                        meme.post_id = str(mail.get("Message-ID", ""))
                        meme.author = str(mail.get("From", ""))
                        yield meme, {"verdict": str(mail.get("X-Verdict", ""))}


@memehub.hookimpl
def memehub_sources() -> list[type[memehub.Source]]:
    return [Mailbox]
