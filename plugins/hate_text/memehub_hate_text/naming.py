"""Text that only names people, or speaks up for them. The network has seen these names mostly
in attacks, and with no other words to go by it takes the name for one."""

import re

from memehub_hate_text.normalise import normalise

# No abusive names, and no "are", "not" or "from", which could make an attack of the rest.
_NAMES = """gay lesbian bi bisexual pansexual asexual homosexual queer lgbt lgbtq lgbtqi lgbtqia
    trans transgender non binary nonbinary intersex pronoun woman women girl men man boy feminist
    black asian arab latino latina hispanic indigenous african indian chinese mexican jew jewish
    muslim islam hindu sikh christian catholic buddhist atheist immigrant migrant refugee dalit
    adivasi disabled deaf blind autistic samlaingik kinnar समलैंगिक गे लेस्बियन ट्रांसजेंडर ट्रांस
    किन्नर महिला महिलाएं मुस्लिम मुसलमान हिंदू सिख ईसाई यहूदी दलित आदिवासी विकलांग সমকামী
    রূপান্তরকামী নারী মুসলিম হিন্দু સમલૈંગિક ટ્રાન્સજેન્ડર મહિલા મુસ્લિમ હિન્દુ"""
_FRIENDLY = """people folk person kid children youth family families community communities couple
    student friend sibling elder athlete life lives right pride joy love marriage equality
    liberation visibility history month day happy proud protect save defend support respect
    celebrate welcome believe let play live exist be marry matter stand with for and the our all
    we i s now लोग समुदाय अधिकार মানুষ অধিকার લોકો અધિકાર"""
_WORDS = frozenset(normalise(f"{_NAMES} {_FRIENDLY}").split())
_CHINESE = re.compile(
    "[男女]?[同双雙]性[恋戀]者?|跨性[别別]者?|同志|酷儿|女性|女人|黑人|穆斯林|[犹猶]太人|移民|难民"
    "|残疾人|群[体體]|人士|[权權][利益]|平[权權]|支持|保[护護]|尊重|[骄驕]傲"
)
_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0963\u0980-\u0aff])+")


def only_names(text: str) -> bool:
    words = _WORD.findall(_CHINESE.sub(" people ", normalise(text)))
    return bool(words) and all({word, word.removesuffix("s")} & _WORDS for word in words)
