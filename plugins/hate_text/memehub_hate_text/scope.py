"""Whom a hostile label protects, as far as the policy's words say."""

import re
from dataclasses import dataclass

import memehub
from memehub import GROUPS, groups_mentioned

# Policies name kinds of group and kinds of prejudice, where memes name the people.
_CATEGORIES = {
    r"sexuality|sexual orientation|性取向|性倾向|यौनिकता": ["gay"],
    r"gender(?<!transgender)(?! identit)|\bsex\b|(?<!跨)性别|(?<!समलैं)लिंग": [
        "women",
        "men",
        "trans",
    ],
    r"misogyn|sexis[mt]|厌女|厭女|स्त्री.?द्वेष": ["women"],
    r"misandr|仇男": ["men"],
    r"\brac(e|es|ial|ism|ist)\b|ethnic|skin colou?r|种族|種族|नस्ल": ["race", "origin"],
    r"religio|\bfaiths?\b|semiti|communal|宗教|धर्म": ["religion"],
    r"\borigins?\b|nationalit|xenophob|\bregion|地域|国籍": ["origin"],
    r"caste|जाति": ["caste"],
    r"\bableis": ["disability"],
    r"hate speech|protected|minorit|\bbigot|(their|group) identity|who they are|仇恨言论": GROUPS,
}
_EXCLUSION = re.compile(r"\b(other than|except|apart from|but not|not about|rather than)\b.*")
# Groups after these words are examples, and no limit.
_UNRESTRICTED = re.compile(
    r"\b(?:(?:any|every)(?:one|body),? (?:including|even)|whatever (?:the|their)|regardless of"
    r"|no matter (?:the|their))\b.*"
)
_OBJECT = re.compile(
    r"\b(?:(?:attack|mock|insult|demean|target|threaten|bull(?:y|ie)|(?:hat|sham|abus|ridicul|"
    r"degrad|dehumani[sz]|stereotyp)e?|harass(?:e)?|belittl(?:e)?)(?:s|ing)?|against|towards?|"
    r"fun of|aimed at|hatred of)\s+"
    r"(?=(.+?)(?:\s(?:for|because|with|by|in|on|as|who|that|over)\b|[.;:]|$))"
)
_ANYONE = frozenset(
    """people person persons others other someone anyone individual individuals member members user
    users group groups community communities real specific particular named private certain any all
    some our the a an of their viewers readers players colleagues students classmates customers
    fellow insults attacks mocks threatens bullies harasses demeans abuses shames ridicules hates
    threats slurs words remarks comments jokes names memes targets degrades belittles humiliates
    curses swears looks others' ideas teammates opponents employees staff workers coworkers
    moderators admins volunteers guests clients patients pupils peers participants attendees
    contributors creators followers subscribers strangers neighbours neighbors friends""".split()
)
_MOST_GROUPS = 6


@dataclass(frozen=True)
class Scope:
    """With no groups and no words, the label takes any hostility."""

    groups: frozenset[str]
    words: frozenset[str]  # stems that name a group which the lexicon lacks
    wording: str

    @property
    def breadth(self) -> int:
        return len(self.groups) + bool(self.words) or len(GROUPS) + 2


def scope_of(task: memehub.Task, label: str) -> Scope:
    sentences = [re.sub(r"[_-]", " ", label), *task.descriptions.get(label, ())]
    sentences = [_EXCLUSION.sub("", sentence.lower()) for sentence in sentences]
    sentences = [_UNRESTRICTED.sub("", sentence) for sentence in sentences]
    wording = "\n".join(sentences)
    groups = _groups(wording)
    if len(groups) >= _MOST_GROUPS:
        # A long list is a way of saying "any group".
        groups = frozenset(GROUPS)
    words = {word for sentence in sentences for word in _other_groups(sentence)}
    return Scope(groups, frozenset(words), wording)


def _groups(wording: str) -> frozenset[str]:
    named = [groups for pattern, groups in _CATEGORIES.items() if re.search(pattern, wording)]
    return groups_mentioned(wording).union(*named)


def _other_groups(sentence: str) -> list[str]:
    """From "mocks vegans or old people", the stems "vegan" and "old"."""
    stems = []
    for objects in _OBJECT.findall(sentence):
        for phrase in re.split(r",|\bor\b|\band\b", objects):
            words = phrase.split()
            if not words or len(words) > 3 or _groups(phrase):
                continue
            if words[-1] in ("people", "folk") or words[-1].endswith("s") or words[0] == "the":
                stems += [word.removesuffix("s") for word in words if word not in _ANYONE]
    return [stem for stem in stems if len(stem) > 2]
