"""A pride flag can say whom hostile words are aimed at. It never makes words hostile."""

import re

import numpy as np
from PIL import Image

import memehub

_POINTING = re.compile(
    r"\b(?:th[eo]se\s*(?:people|things|freaks|ones)|(?:people|men|women)\s*like\s*th(?:is|em|at)"
    r"|(?:their|this)\s*kind|(?:ye|yeh|aise|in)\s*logo?n?)\b|[这這那][些种種]人|(?:ये|ऐसे|इन)\s*लोग",
    re.I,
)
# On a pride flag, hostility to these is counter-speech.
_OPPONENTS = re.compile(r"bigot|phob|hater|nazi|fascis|terf|恐同|恐跨|होमोफोब", re.I)
# With other people in the text, the flag may as well be theirs: "these people want us dead".
_OTHERS = re.compile(r"\b(?:us|we|me|you|hum|hame|tum)\b|[我你]|हम|तुम", re.I)
# Hues in degrees, each of which must fill a part of the picture.
_RAINBOW = ((345, 375), (20, 42), (45, 68), (90, 160), (200, 250), (265, 320))
_TRANS = ((185, 210), (335, 358))
_LEAST_RAINBOW, _LEAST_TRANS = 0.02, 0.08


def pictured_groups(meme: memehub.Memes) -> frozenset[str]:
    """For one meme whose text points at people without naming them, as "these people" does."""
    (text,) = meme.texts()
    if not _POINTING.search(text) or _OPPONENTS.search(text) or _OTHERS.search(text):
        return frozenset()
    if memehub.groups_mentioned(text) - {"women", "men"}:
        return frozenset()
    small = meme.images()[0].resize((96, 96), Image.Resampling.NEAREST).convert("HSV")
    hue, saturation, value = np.moveaxis(np.asarray(small) / 255, 2, 0)

    def fills(bands: tuple[tuple[int, int], ...], pixels: np.ndarray, least: float) -> bool:
        shares = [(((360 * hue - low) % 360 <= high - low) & pixels).mean() for low, high in bands]
        return min(shares) >= max(least, max(shares) / 4)

    if fills(_RAINBOW, (saturation > 0.55) & (value > 0.3), _LEAST_RAINBOW):
        return frozenset({"gay"})
    if fills(_TRANS, (saturation > 0.2) & (saturation < 0.75) & (value > 0.85), _LEAST_TRANS):
        return frozenset({"trans"})
    return frozenset()
