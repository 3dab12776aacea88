"""Gives respelt words their usual spelling: of the possible readings, the likeliest wins."""

import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from memehub.toolkit import STAND_INS, plain_letters, without_accents
from memehub_hate_text.languages import is_european

_LETTER = r"[^\W\d_]"
_INDIC = "\u0900-\u0dff"
_SIGNS = "".join(map(re.escape, STAND_INS))
# One letter or digit that stands alone. An Indic letter with a vowel sign may be a whole word.
_SINGLE = rf"(?<![^\W_])(?<![*{_INDIC}])(?:[^\W_]|[{_INDIC}])(?![^\W_]|[*{_INDIC}])"
_GAP = rf"(?:[^\w\n{_INDIC}]|_){{1,5}}"
_SPACED = re.compile(f"{_SINGLE}(?:{_GAP}{_SINGLE}){{2,}}")
_APOSTROPHE = re.compile(r"(?<=\b\w) ['’](?= \w\b)|['’‘`´]")
_TAG = re.compile("[#@]([a-z]{6,})")
_SPOILER = re.compile(r"\|\|")
_MASKED = re.compile(rf"[a-z0-9*$](?:[a-z0-9*{_SIGNS}]*[a-z0-9*$])?")
_NUMBER = re.compile(r"\$?\d+(?:st|nd|rd|th|am|pm|k|m|x|0s)?")
_STRETCHED = re.compile(r"([a-z])\1{2,}")
_LONGEST_WORD = 18
_FOREIGN = 1.5  # added to the cost of a word that the training texts lack
_ACCENT = 4.0  # how much likelier, in nats a word, text must be without its accents
_MOST_READINGS = 16


class Speller:
    """`counts` are those of the training texts' words. The tokenizer knows the other languages."""

    def __init__(self, counts: Mapping[str, int], tokenizer: Any) -> None:
        self._counts, self._tokenizer = counts, tokenizer
        self._log_total = math.log(sum(counts.values()))
        self._cost = functools.lru_cache(maxsize=50_000)(self._surprise)
        self._unstarred = functools.lru_cache(maxsize=1000)(self._fill_stars)

    def respell(self, text: str) -> str:
        """In lower case. Line breaks and most punctuation stay."""
        text = _SPOILER.sub("", _APOSTROPHE.sub("", plain_letters(text)))
        text = self._undecorated(text)
        text = _SPACED.sub(self._close_up, text)
        text = _TAG.sub(lambda tag: " " + self._split(tag[1]), text)
        text = self._unmask(text)
        return re.sub("[a-z]+", lambda word: self._unstretch(word[0]), text)

    def _surprise(self, word: str) -> float:
        """Minus the logarithm of the word's probability."""
        if word in self._counts:
            return self._log_total - math.log(self._counts[word])
        return _FOREIGN + self._cost_in_any_language(word)

    def _cost_in_any_language(self, word: str) -> float:
        pieces = self._tokenizer.encode(word)
        return -sum(self._tokenizer.get_score(piece) if piece else -20 for piece in pieces)

    def _undecorated(self, text: str) -> str:
        """Accents stay in a language that is written with them, and only decorate any other."""
        words, cost = re.findall(r"[\w\u0300-\u036f]+", text), self._cost_in_any_language
        gains = [cost(x) - cost(bare) for x in words if (bare := without_accents(x)) != x]
        if sum(gains) <= _ACCENT * len(gains):
            return text
        # "Männer" is not "manner", though that is the likelier word.
        bare = without_accents(text)
        return text if len(gains) <= len(words) / 2 and is_european(bare) else bare

    def _close_up(self, run: re.Match[str]) -> str:
        """The usual gap parts letters, and any other parts words."""
        if 2 * len(re.findall(_LETTER, run[0])) < len(re.findall(r"\w", run[0])):
            return run[0]  # a date or a score
        gaps = Counter(re.findall(_GAP, run[0]))
        usual = min(gaps, key=lambda gap: (-gaps[gap], len(gap)))
        joined = re.sub(_GAP, lambda gap: "" if gap[0] == usual else gap[0], run[0])
        if any(gap.isspace() for gap in gaps if gap != usual):
            return joined
        return re.sub(r"[a-z\u00df-\u024f]+", lambda word: self._split(word[0]), joined)

    def _split(self, letters: str) -> str:
        """The likeliest words that the letters run together."""
        costs, starts = [0.0], [0]
        for end in range(1, len(letters) + 1):
            cost, start = min(
                (costs[start] + self._cost(letters[start:end]), start)
                for start in range(max(end - _LONGEST_WORD, 0), end)
            )
            costs.append(cost)
            starts.append(start)
        words, end = [], len(letters)
        while end:
            words.append(letters[starts[end] : end])
            end = starts[end]
        return " ".join(reversed(words))

    def _unmask(self, text: str) -> str:
        """Put back the letters that digits, signs and stars stand for."""
        words = _MASKED.findall(text)
        masked = [word for word in words if not word.isalpha() and not _NUMBER.fullmatch(word)]
        # Where much is written that way, "4" is "a" too. Elsewhere only a familiar word counts.
        throughout = len(masked) >= max(2, len(words) / 3)

        def unmask(word: re.Match[str]) -> str:
            reading = self._unmasked(word[0])
            if _NUMBER.fullmatch(word[0]):
                return reading if throughout and self._counts.get(reading, 0) > 500 else word[0]
            familiar = len(reading) > 1 and self._counts.get(reading, 0) >= 10
            return (
                reading if familiar or (throughout and not re.search("[@!]", word[0])) else word[0]
            )

        return _MASKED.sub(unmask, text)

    def _unmasked(self, word: str) -> str:
        if word.isalpha() or len(word) > _LONGEST_WORD:
            return word
        choices = itertools.product(*(STAND_INS.get(sign, sign) for sign in word))
        readings = [
            self._unstarred("".join(letters))
            for letters in itertools.islice(choices, _MOST_READINGS)
        ]
        return min(readings, key=self._cost)

    def _fill_stars(self, word: str) -> str:
        bare = word.strip("*")
        if "*" not in word or not bare:
            return "a" if word == "*" else word
        # Stars hide vowels more often than not. Those around a word may only stress it.
        for hidden in ("[aeiou]", "[a-z]") if "*" in bare else ("[aeiou]",):
            pattern = "^" + word.replace("*", hidden).replace("$", "s") + "$"
            found = re.findall(pattern, self._by_length[len(word)], re.MULTILINE)
            if found:
                return min([*found, bare], key=self._cost)
        return word

    @functools.cached_property
    def _by_length(self) -> dict[int, str]:
        words: dict[int, str] = defaultdict(str)
        for length, group in itertools.groupby(sorted(self._counts, key=len), key=len):
            words[length] = "\n".join(group)
        return words

    def _unstretch(self, word: str) -> str:
        if not _STRETCHED.search(word):
            return word
        return min(_STRETCHED.sub(r"\1\1", word), _STRETCHED.sub(r"\1", word), key=self._cost)
