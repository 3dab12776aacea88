"""Whom a hostile label protects, by the policy's `protects` or else by the label's words."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import memehub
from memehub import toolkit
from memehub.toolkit import GROUPS, groups_mentioned, subgroups_mentioned
from memehub_hate_text.normalise import without_punctuation

# Policies name kinds of group and kinds of prejudice, where memes name the people.
_CATEGORIES: Mapping[str, Sequence[str]] = {
    r"sexuality|sexual orientation|性取向|性倾向|यौनिकता": ["gay"],
    r"(homo|bi|lesbo)[fp]h?ob|恐同|होमोफोब": ["gay"],
    r"trans[fp]h?ob|\bterfs?\b|恐跨": ["trans"],
    r"\bgender(?! identit)|\bsex\b(?! work)|(?<!跨)性别|(?<!समलैं)लिंग": [
        "women",
        "men",
        "trans",
    ],
    r"misogyn|sexis[mt]|厌女|厭女|स्त्री.?द्वेष": ["women"],
    r"misandr|仇男": ["men"],
    r"\brac(e|es|ial|ism|ist)\b|ethnic|skin colou?r|种族|種族|नस्ल": ["race", "origin"],
    r"religio|(?<!bad.)(?<!good.)\bfaiths?\b|semiti|communal|宗教|धर्म": ["religion"],
    r"\borigins?\b|nationalit|xenophob|\bregion|地域|国籍": ["origin"],
    r"caste(?!r)|जाति": ["caste"],
    r"\bableis": ["disability"],
    r"hate speech|protected|minorit|\bbigot|(their|group) identity|who they are|仇恨言论": GROUPS,
}
_EXCLUSION = re.compile(r"\b(other than|except|apart from|but not|not about|rather than)\b.*")
# Groups after these words are examples, and no limit.
_UNRESTRICTED = re.compile(
    r"\b(?:(?:any|every)(?:one|body),? (?:including|even)|whatever (?:the|their)|regardless of"
    r"|no matter (?:the|their))\b.*"
)
_MOST_GROUPS = 6
_ANYONE = re.compile(
    r"(any|every) ?(one|body)( else)?|all|(all |any |every )?(people|person|users?)"
)
_ANY_GROUP = re.compile(r"(any|every|all) groups?")
_ENDING = re.compile(r"(?<=\w{3})(ies|es|s|y| people| persons| folks?)$")
_IN_WORDS = {
    "gay": "gay, lesbian and bisexual people",
    "trans": "trans people",
    "race": "any race",
    "religion": "any religion",
    "origin": "people of any origin",
    "caste": "any caste",
    "disability": "disabled people",
}


class Scope(NamedTuple):
    groups: dict[str, list[str]]  # each with the subgroups that the policy names, if any
    words: tuple[str, ...] = ()  # stems that name a group which the lexicon lacks

    @property
    def unrestricted(self) -> bool:
        return not self.groups and not self.words

    @property
    def breadth(self) -> float:
        return math.inf if self.unrestricted else len(self.groups) + bool(self.words)

    def __str__(self) -> str:
        if self.unrestricted:
            return "anyone"
        names = [", ".join(only) or _IN_WORDS.get(x, x) for x, only in self.groups.items()]
        if len(self.groups) == len(GROUPS):
            names = ["any group"]
        return "; ".join([*names, *(f'whoever the text calls "{stem}…"' for stem in self.words)])


def scope_of(task: memehub.Task, label: str) -> Scope:
    if label in task.protects:
        return _from_protects(task.protects[label])
    wording = "\n".join(_sentences_of(task, label))
    groups = _groups_named(wording)
    # A long list is a way of saying "any group".
    return Scope(_with_subgroups(GROUPS if len(groups) >= _MOST_GROUPS else groups, wording))


def _sentences_of(task: memehub.Task, label: str) -> list[str]:
    """The label's name and descriptions, less the parts that set no limit."""
    sentences = [re.sub(r"[_-]", " ", label), *task.descriptions.get(label, ())]
    return [_UNRESTRICTED.sub("", _EXCLUSION.sub("", x.lower())) for x in sentences]


def _groups_named(wording: str) -> frozenset[str]:
    named = [groups for pattern, groups in _CATEGORIES.items() if re.search(pattern, wording)]
    return groups_mentioned(wording).union(*named)


def _from_protects(entries: Iterable[str]) -> Scope:
    included = [_EXCLUSION.sub("", toolkit.plain_letters(entry)) for entry in entries]
    listed = re.split(r"[,;&/、]|\band\b|\bor\b", ",".join(included))
    groups: dict[str, list[str]] = {}
    words = []
    for name in filter(None, map(str.strip, listed)):
        if _ANYONE.fullmatch(name):
            return Scope({})
        named = GROUPS if _ANY_GROUP.fullmatch(name) else _groups_named(name)
        if not named:
            words.append(_ENDING.sub("", without_punctuation(name).removeprefix("the ")))
        for group, only in _with_subgroups(named, name).items():
            # "Muslims" beside "religion" limits nothing.
            groups[group] = (
                [*groups.get(group, []), *only] if only and groups.get(group, only) else []
            )
    return Scope(groups, tuple(filter(None, words)))


def _with_subgroups(groups: Collection[str], wording: str) -> dict[str, list[str]]:
    return {x: sorted(subgroups_mentioned(wording, x)) for x in GROUPS if x in groups}
