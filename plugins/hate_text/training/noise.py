"""Text as OCR and careless typing give it."""

import random
import re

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
_LOOKALIKES = dict(zip("oilesatcnudg", "01i3547emvoq", strict=True))


def add_noise(text: str, rng: random.Random) -> str:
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
    return rng.choice([letters, clock, str(rng.randint(1, 2030))])
