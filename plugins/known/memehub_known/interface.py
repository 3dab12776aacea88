"""Tell the text of watermarks and of apps' interfaces from text that says something."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from rapidfuzz import fuzz

import memehub
from memehub_known.words import is_chinese, length, letters, negations

_ADDRESS = re.compile(
    r"[@©®]\s?[^\s@]+(?: [a-z]+\d+\b)?|\bmade ?with ?mem\w*"  # OCR drops _
    r"|\b[ur]/\w+|\b[a-z0-9]+(?:_[a-z0-9]+)+\b"
    r"|(?:https?://|www\.)\S+|\b[a-z0-9.-]+\.(?:com|net|org|io|co|cn|app|tv)\b(?:/\S*)?",
    re.ASCII | re.IGNORECASE,
)
_BRANDS = """9gag bilibili douyin facebook ifunny imgflip imgur instagram kapwing mematic meme memes
    memegenerator pinterest quickmeme reddit sharechat snapchat telegram threads tiktok tumblr
    twitter watermark wechat weibo whatsapp youtube
    微博 微信 抖音号 抖音 快手 小红书号 小红书 知乎 贴吧 公众号 朋友圈 头条""".split()
_SITES = ("ifunny", "imgflip", "mematic", "memegenerator", "quickmeme")
_CONTROLS = """add ago am android aug apr award back bookmark bookmarks comment comments dec
    download downvote edited explore feb feed follow followers following forward forwarded fri home
    hour hours hr hrs iphone jan join jul jun kb like liked likes lte menu message messages min
    mins minute minutes mon notifications nov oct online photo photos pm post posted posts profile
    quote quotes react reactions reels replies reply repost reposted reposts retweet retweets save
    search send sep share shared shares sponsored subscribe suggested translate translation tweet
    upvote upvotes view views volte vote wifi yesterday today airtel jio verizon vodafone
    中国移动 中国联通 中国电信 关注 点赞 赞 评论 转发 分享 收藏 回复 首页 发现 消息 搜索 返回
    详情 正文 分钟前 小时前 天前 昨天 今天 刚刚 上午 下午 来自 客户端 查看 全部 阅读
    发送 说点什么
    पसंद लाइक टिप्पणी टिप्पणियाँ कमेंट शेयर साझा फ़ॉलो फॉलो जवाब भेजें घंटे मिनट पहले""".split()
# These mean nothing only beside one of the words above.
_FILLERS = """a all and by day days for from just made many more most now on others relevant see
    times type via web week weeks with write your करें दें""".split()
_CHINESE = re.compile(
    "|".join(sorted((x for x in _BRANDS + _CONTROLS if is_chinese(x[0])), key=len, reverse=True))
)
_NUMBER = re.compile(r"\d[\d.,:]*(?:[万条次]|[dghkmswy]\b)?", re.IGNORECASE)
_CUES = frozenset(map(letters, _BRANDS + _CONTROLS))
_PLAIN = _CUES | frozenset(map(letters, _FILLERS))
_RUN_TOGETHER = re.compile(f"(?:{'|'.join(sorted(_PLAIN, key=len, reverse=True))}){{2,6}}")
_LONGEST_NAME = 24


def without_addresses(text: str) -> str:
    """Without account names and web addresses, unless they name a group of people."""
    return _ADDRESS.sub(lambda found: found[0] if is_sensitive(found[0]) else " ", text)


def has_watermark(query: str, known: str) -> bool:
    """Whether the query has an address or a brand that the known meme lacks."""
    theirs = letters(known)
    marks = _ADDRESS.findall(query) + [x for x in _BRANDS if x in query.casefold()]
    return any(_is_new(letters(mark), theirs) for mark in marks)


def _is_new(mark: str, known: str) -> bool:
    """Small print is read differently each time, so a near match is not new."""
    return len(known) < len(mark) // 2 or fuzz.partial_ratio(mark, known) < 65


def is_interface(lines: Sequence[str]) -> bool:
    """Whether they have more of an app's furniture than a caption has by chance."""
    text = "\n".join(lines)
    cues = sum(map(_is_cue, map(letters, _words(text))))
    return cues + len(_ADDRESS.findall(text)) + len(re.findall(r"\d[:.,]\d|\d ?%", text)) >= 2


def meaningful(lines: Sequence[str]) -> list[str]:
    """The lines that may say something. An interface may also show one name, the poster's."""
    found, name = [], None
    named = any(_ADDRESS.match(line) and "_" in line for line in lines)
    for line in lines:
        words = [x for x in _words(without_addresses(line)) if not _is_cue(letters(x))]
        if any(_is_cue(letters(word)) for word in _words(line)):
            words = [word for word in words if letters(word) not in _PLAIN]
        own = letters("".join(words))
        branded = any(brand in line.casefold() for brand in _BRANDS)
        if is_sensitive(line):
            found.append(line)
        elif _is_stray(words):
            continue
        elif len(words) == 1 and (branded or line.lstrip().startswith("@")):
            continue  # the rest of a watermark
        elif len(own) >= 5 and any(own in brand for brand in _SITES):
            continue  # as much of one as shows against the picture
        elif name in (None, own) and _is_name(words, named) and is_interface(lines):
            name = own
        else:
            found.append(line)
    return found


def _words(line: str) -> list[str]:
    spaced = _CHINESE.sub(r" \g<0> ", _NUMBER.sub(" ", line))
    return "".join(c if unicodedata.category(c)[0] in "LM" else " " for c in spaced).split()


def _is_cue(word: str) -> bool:
    return word in _CUES or (len(word) > 7 and bool(_RUN_TOGETHER.fullmatch(word)))


def _is_stray(words: Sequence[str]) -> bool:
    """Icons are read as a character or two."""
    own = letters("".join(words))
    return all(length(letters(word)) == 1 for word in words) or (len(own) < 3 and length(own) <= 3)


def _is_name(words: Sequence[str], named: bool) -> bool:
    """`named` says that an account's name was found, so that one word is likelier a comment."""
    if length("".join(words)) > _LONGEST_NAME:
        return False
    if len(words) == 1:
        return not named
    return len(words) <= 3 and all(word.istitle() for word in words)


def is_sensitive(text: str) -> bool:
    """One such word can turn a meme round, or aim it at someone."""
    spaced = re.sub(r"[_.@/]|(?<=[a-z])(?=[A-Z])", " ", text)
    return bool(negations(spaced) or memehub.groups_mentioned(spaced))
