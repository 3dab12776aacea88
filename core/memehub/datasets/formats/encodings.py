"""--encoding, under the names that browsers or Python give it."""

from __future__ import annotations

import codecs

import webencodings

from memehub.errors import UsageError


def find_encoding(name: str) -> webencodings.Encoding:
    if known := webencodings.lookup(name):
        return known
    try:
        b" ".decode(name, "ignore")  # refuses codecs that are not for text, such as zip
        codec = codecs.lookup(name)
    except (LookupError, ValueError):
        raise UsageError(
            f"no encoding named '{name}'. Examples: utf-8, utf-16le, windows-1252, gb18030"
        ) from None
    return webencodings.lookup(codec.name) or webencodings.Encoding(codec.name, codec)
