"""Discord's and Telegram's exports, as posts."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_sources() -> list[type[memehub.Source]]:
    from memehub_chat_exports.source import ChatExports

    return [ChatExports]
