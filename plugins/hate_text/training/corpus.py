"""The training texts: public data and the written examples, each with a development part."""

import csv
import html
import random
import re
import unicodedata
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from memehub.toolkit import GROUPS, groups_mentioned

# The first weights held out the same texts, and training goes on from them.
from memehub_hate_text.normalise import without_punctuation

EXAMPLES = Path(__file__).parent / "examples"
FRAMES = Path(__file__).parent / "frames"
# Per source: its language, its texts in a round, and the longest text used, in characters.
PUBLIC = {
    "dynahate": ("en", 3600, 220),
    "measuring_hate_speech": ("en", 2300, 280),
    "toxigen": ("en", 90, 220),
    "hatemoji": ("en", 700, 100),
    "uli_en": ("en", 450, 220),
    "uli_hi": ("hi", 550, 180),
    "uli_ta": ("ta", 1000, 220),
    "cold": ("zh", 1900, 90),
    "swsr": ("zh", 650, 90),
    "gahd": ("de", 800, 180),
}
# What the publishers put in place of names and links.
_PLACEHOLDERS = re.compile(r"<handle replaced>|@user\b|\[?\bURL\b\]?|https?://\S+", re.I)
# Written lines of these topics and languages are drawn more often, as nothing else is like them.
_SCARCE = ("slogans2", "protest1", "senses1", "comments1", "comments2")
_FEW_LINES = ("es", "pt", "fr", "it", "pl")
_LINKS = re.compile(r"https?://\S+|www\.\S+|(?<!\w)@\w{3,}|\burl\b|\b[\w-]+\.(?:com|net|org)\b\S*")
_SLOT = re.compile("{(g|lgbt|one|g_ko|lgbt_ko)}")
# Abuse from outsiders, and everyday words among the people themselves.
RECLAIMED = re.compile(r"\b(queers|dykes?|fags?|faggots?|homos?|trann(y|ies))\b", re.I)
_LGBT = frozenset({"gay", "trans"})
# Each source is weighted until none of these words says anything about the label.
_NEUTRAL = """gay trans lgbt queer lesbian pride gender homosexual bisexual wom[ae]n black muslim
    jew immigra white asian 同性恋 跨性别 黑人 女 男 河南 东北 schwul frau
    मुस्लिम महिला பெண்""".split()
_SWAPPED = {
    "en": re.compile(r"\b(muslims|jews|immigrants|refugees|(black|asian|disabled) people)\b", re.I),
    "zh": re.compile("黑人|河南人|东北人|上海人|女权(?!主义)|女拳"),
}


@dataclass(frozen=True)
class Example:
    text: str
    hostile: bool
    groups: frozenset[str]  # attacked, or else mentioned
    language: str
    source: str
    weight: float = 1.0
    rude: bool | None = None  # aggressive to anyone, where the source says


class Corpus:
    """A twentieth of the public texts and a tenth of the written lines are for development."""

    def __init__(self, public: Path, *, development: bool = False) -> None:
        self.public = {name: _read_public(public, name, development) for name in PUBLIC}
        self._development = development
        self.read_written()

    def read_written(self) -> None:
        self.written: list[Example] = []
        self._names: dict[str, list[list[str]]] = defaultdict(list)
        # Per language, sentences that quote a hostile line: to condemn it (0) or to agree (1).
        self.frames = {
            path.stem: [line.split("\t") for line in path.read_text("utf-8").splitlines()]
            for path in FRAMES.glob("*.tsv")
        }
        for path in sorted(EXAMPLES.glob("*.tsv")):
            language, _, topic = path.stem.partition("-")
            rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()]
            if topic == "groups":
                self._names[language] += [row for row in rows if _groups(row[0])]
                continue
            repeats = 3 if topic in _SCARCE or language in _FEW_LINES else 1
            self.written += (1 if self._development else repeats) * [
                Example(text, label == "1", _groups(target), language, "written")
                for label, target, text in (row for row in rows if len(row) == 3)
                if (zlib.crc32(text.encode()) % 10 == 0) == self._development
            ]

    def fill(self, example: Example, rng: random.Random) -> Example:
        """Put a group's name into the slots of a written line."""
        if not _SLOT.search(example.text):
            return example
        lgbt = "{lgbt" in example.text or rng.random() < 0.3
        groups, names = self._name(example.language, lgbt, rng)
        # Hindi has a third form, for use before a postposition.
        forms = {"g": 0, "lgbt": 0, "one": 1, "g_ko": -1, "lgbt_ko": -1}
        text = _SLOT.sub(lambda slot: names[forms[slot[1]]], example.text)
        return replace(example, text=text, groups=groups)

    def sample_public(self, rng: random.Random) -> list[Example]:
        sample = []
        for name, (_, size, _) in PUBLIC.items():
            # Weighted sampling without replacement: texts on LGBT people are few.
            ranked = sorted(
                self.public[name], key=lambda e: -(rng.random() ** (0.5 if e.groups & _LGBT else 1))
            )
            sample += _balance([self._swap(e, rng) for e in ranked[:size]])
        return sample

    def _name(
        self, language: str, lgbt: bool, rng: random.Random
    ) -> tuple[frozenset[str], list[str]]:
        names = [row for row in self._names[language] if not lgbt or _groups(row[0]) <= _LGBT]
        target, *forms = rng.choice(names)
        return _groups(target), forms

    def _swap(self, example: Example, rng: random.Random) -> Example:
        """Now and then, say the same of another group."""
        pattern = _SWAPPED.get(example.language)
        if not pattern or len(example.groups) != 1 or not pattern.search(example.text):
            return example
        if rng.random() > 0.3:
            return example
        groups, names = self._name(example.language, rng.random() < 0.6, rng)
        return replace(example, text=pattern.sub(names[0], example.text), groups=groups)


def _groups(target: str) -> frozenset[str]:
    return _LGBT if target == "lgbt" else frozenset({target}) & frozenset(GROUPS)


def _key(text: str) -> str:
    """The same for texts that differ only in case, punctuation or links."""
    text = unicodedata.normalize("NFKC", re.sub("['’‘`´]", "", text)).lower()
    return without_punctuation(_LINKS.sub(" ", text))


def _read_public(folder: Path, name: str, development: bool) -> list[Example]:
    language, _, longest = PUBLIC[name]
    with (folder / f"{name}.csv").open(encoding="utf-8", newline="") as stream:
        unique = {_key(row["text"]): row for row in csv.DictReader(stream)}
    examples = []
    for key, row in unique.items():
        if (zlib.crc32(key.encode()) % 20 == 0) != development:
            continue
        text = html.unescape(_PLACEHOLDERS.sub(" ", row["text"])).strip()
        if len(text) > 3 and (development or len(text) <= longest):
            rude = {"0": False, "1": True}.get(row.get("aggressive", ""))
            groups = groups_mentioned(text)
            examples.append(Example(text, row["hate"] == "1", groups, language, name, rude=rude))
    return examples


def _balance(examples: list[Example]) -> list[Example]:
    hostile = np.array([example.hostile for example in examples])
    weights = np.ones(len(examples))
    texts = [example.text.lower() for example in examples]
    masks = [np.array([bool(re.search(word, text)) for text in texts]) for word in [*_NEUTRAL, ""]]
    for mask in masks * 5:
        sides = [mask & hostile, mask & ~hostile]
        totals = [weights[side].sum() for side in sides]
        if min(totals) > 3:
            for side, total in zip(sides, totals, strict=True):
                weights[side] *= sum(totals) / 2 / total
    return [replace(e, weight=w) for e, w in zip(examples, weights.clip(0.25, 3), strict=True)]
