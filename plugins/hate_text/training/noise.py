"""Text as OCR and careless typing give it."""

import random
import re

from memehub.toolkit import without_accents

_WATERMARKS = (
    """imgflip imgflipcom imgflip.com memegenerator makeameme ifunny 9gag quickmeme
    mematic memecenter tiktok reddit""".split()
    + [
        "made with mematic",
        "Twitter for iPhone",
        "Like Reply Share",
        "Retweets Likes",
        "Follow",
    ]
)
_SYLLABLES = "meme dank lol the real daily jo an mi ka ra sam lee x fun page".split()
_LOOKALIKES = dict(zip("oilesatcnudg", "01i3547emvoq", strict=True))


# Emoji that take no side.
_ORNAMENTS = "👏✨🔥💯⭐🌸😂🙂👀🎉👉💥🌟😭🤣"


def add_noise(text: str, rng: random.Random) -> str:
    if rng.random() < 0.1:
        text = _respelt(text, rng)
    if rng.random() < 0.45:
        text = re.sub('["“”「」?？]', " ", text)
    if rng.random() < 0.3:
        text = re.sub("[，。！、：；]", "", text)
    if rng.random() < 0.12:
        share = rng.choice([0.1, 0.2, 0.4])
        text = re.sub(" ", lambda _: "" if rng.random() < share else " ", text)
    if rng.random() < 0.22:
        for _ in range(rng.choice([1, 1, 2])):
            text = _slip(text, rng)
    if rng.random() < 0.1:
        mark = rng.choice(_WATERMARKS) if rng.random() < 0.6 else _debris(rng)
        text = f"{text} {mark}" if rng.random() < 0.7 else f"{mark} {text}"
    return text


def _respelt(text: str, rng: random.Random) -> str:
    """Normalising undoes most of this, and the network learns to bear what it leaves."""
    ornament, share = rng.choice(_ORNAMENTS), rng.choice([0.3, 1])
    kind = rng.randrange(6)
    if kind == 0:
        return re.sub("(?<=[a-z])[aeiou]", lambda x: "*" if rng.random() < share else x[0], text)
    if kind == 1:
        return re.sub(
            "[aeiost]", lambda x: _LOOKALIKES[x[0]] if rng.random() < share else x[0], text
        )
    if kind == 2 and len(text) < 60:
        return " ".join(text.replace(" ", ""))
    if kind == 3:
        return re.sub(" ", lambda _: ornament if rng.random() < share / 3 else " ", text)
    if kind == 4:
        return text + ornament
    return without_accents(text.lower())


def _slip(text: str, rng: random.Random) -> str:
    if len(text) < 12:
        return text
    place = rng.randrange(1, len(text) - 1)
    letter, following = text[place], text[place + 1]
    slips = [
        following,
        following + letter,
        f"{letter} {following}",
        _LOOKALIKES.get(letter.lower(), letter) + following,
    ]
    return text[:place] + rng.choice(slips) + text[place + 2 :]


def _debris(rng: random.Random) -> str:
    letters = "".join(rng.choices("abcdeilmnorstuw", k=rng.randint(1, 5)))
    clock = f"{rng.randint(1, 12)}:{rng.randint(10, 59)} PM"
    handle = "@" + "".join(rng.choices(_SYLLABLES, k=3)) + rng.choice(["", "_", "88", "2021"])
    site = "".join(rng.choices(_SYLLABLES, k=2)) + rng.choice([".com", ".net", ".org"])
    return rng.choice([letters, clock, handle, handle, site, str(rng.randint(1, 2030))])
