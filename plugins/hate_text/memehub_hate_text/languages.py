"""Whether text is in a language that the network was trained on."""

import re

from memehub_hate_text.hinglish import AMBIGUOUS, MARKERS

_LATIN = re.compile("[a-z\u00df-\u024f\u1e00-\u1eff]+")
_KNOWN_SCRIPTS = re.compile("[\u0900-\u09ff\u0a80-\u0aff\u3400-\u9fff]")
_KANA = re.compile("[\u3041-\u30fa]")

_ENGLISH = """the is are was were you your and of that this it its with for have has not they my
    when what be will i on we at but can dont just like all about people if how who why get one out
    up should would them their there she his her our from im by or an no"""
# Frequent words of other languages in Latin letters, less those that English or Hindi shares.
_OTHERS = {
    "Spanish": """el los las una que por para con pero cuando como esta está es son del muy más
        todos todo tus mi yo tiene porque hay eres soy y en de la un al lo se te qué día""",
    "Portuguese": """não nao você voce uma que com para quando meu minha os são sao muito mais
        isso eu ele ela tem está é um em de da dos das todos""",
    "French": """les des une est sont pas vous nous je il elle que qui quand pour dans avec sur
        cest mais mon tous très et du au ce de la le un tu ne ça jai""",
    "German": """der das und ist sind nicht ich du wir sie ein eine einen mit für auf wenn aber
        auch zu den dem von alle mein meine dass wie die es im""",
    "Italian": """il gli che non sono una per con quando della questo sei più anche tutti mio è di
        un la le ma ti""",
    "Dutch": "het een niet ik je zijn dat van voor als maar ook wat jij deze mijn en de op",
    "Indonesian": """yang dan tidak itu ini aku kamu saya dengan untuk ada orang ketika dari sudah
        bisa gak adalah mereka di kalau semua""",
    "Tagalog": "ang mga ng ako ikaw siya yung naman lang kapag sa ay mo kasi talaga",
    "Turkish": "bir bu ve için çok değil ben sen ama gibi daha kadar zaman her ile olan",
    "Polish": "nie się jest że jak ale czy kiedy dla tylko są już mnie jestem na w z",
    "Vietnamese": "không là của và tôi bạn có người những khi một được này cho",
    "Swahili": "kwa ya wa ni katika watu sana lakini mimi wewe hii kama",
}
_FAMILIAR = frozenset(_ENGLISH.split()) | MARKERS | AMBIGUOUS
_FOREIGN = [frozenset(words.split()) for words in _OTHERS.values()]


def is_known(text: str) -> bool:
    """For normalised text. Latin letters pass unless they are plainly another language, since
    noisy English and romanised Hindi may hold no word that a list would have."""
    latin = _LATIN.findall(text)
    known = len(_KNOWN_SCRIPTS.findall(text))
    kana = len(_KANA.findall(text))
    if kana >= 3 and kana > known / 4:
        known = 0  # Japanese
    words = set(latin)
    foreign = any(
        len(words & other - _FAMILIAR) >= 2 + len(words & _FAMILIAR - other) for other in _FOREIGN
    )
    if not foreign:
        # An English sentence counts, however much other text stands beside it.
        if len(words & _FAMILIAR) >= 2 and len(latin) >= 4:
            return True
        known += sum(map(len, latin))
    return known > sum(character.isalpha() for character in text) / 2
