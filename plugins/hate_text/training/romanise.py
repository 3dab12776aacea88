"""Devanagari to Latin letters as people type them."""

import random
import re


def _table(entries: str) -> dict[str, list[str]]:
    pairs = (entry.split(":") for entry in entries.split())
    return {letter: spellings.split(",") for letter, spellings in pairs}


_CONSONANTS = _table(
    """क:k ख:kh ग:g घ:gh ङ:n च:ch छ:ch,chh ज:j,j,j,z झ:jh ञ:n ट:t ठ:th ड:d ढ:dh ण:n त:t थ:th द:d
    ध:dh न:n प:p फ:f,ph ब:b भ:bh म:m य:y र:r ल:l ळ:l व:v,w श:sh ष:sh स:s ह:h क़:k,q ख़:kh ग़:g
    ज़:z,j ड़:d,d,r ढ़:dh,rh फ़:f"""
)
_VOWELS = _table(
    """अ:a आ:aa,a इ:i ई:i,i,ee उ:u ऊ:u,oo ऋ:ri ए:e,e,ye ऐ:ai ओ:o औ:au ऑ:o ा:a,a,aa ि:i ी:i,i,ee
    ु:u ू:u,oo ृ:ri े:e ै:ai ो:o ौ:au ॉ:o ॅ:e"""
)
WORD = re.compile("[\u0900-\u0963]+")
# Chat spellings that no rule gives, and common words that the rules would confuse.
SHORT = _table(
    """है:hai,h,he,hae हैं:hain,hein नहीं:nahi,nahin,nhi,nai,ni में:me,mein,mei मैं:main,mai
    ये:ye यह:yeh वो:wo,vo,woh हूं:hu,hun,hoon और:aur,or बहुत:bahut,bohot,bhot,bahot क्यों:kyu,kyun,kyon
    कर:kar,kr रहा:raha,rha रहे:rahe,rhe रही:rahi,rhi तो:to,toh की:ki का:ka के:ke,k को:ko से:se
    चाहिए:chahiye,chaiye,chahie मुझे:mujhe,muje,mjhe पर:par,pr सब:sab,sb कुछ:kuch,kch थे:the ही:hi
    ज्यादा:zyada,jyada,jada पहले:pehle,pahle,phle मार:maar,mar लोग:log लोगों:logo,logon
    हम:hum,ham हमें:hume,hame,humein हमारे:hamare,humare रह:reh,rah कह:keh,kah कहा:kaha न:na
    कहना:kehna,kahna रहना:rehna,rahna रहने:rehne,rahne कहते:kehte,kahte बहन:behen,bahan,behan"""
)
_SCHWA = "ə"


def romanise(text: str, rng: random.Random) -> str:
    return WORD.sub(lambda match: _romanise_word(match[0], rng), text)


def _romanise_word(word: str, rng: random.Random) -> str:
    if word in SHORT:
        return rng.choice(SHORT[word])
    sounds: list[str] = []
    for letter in re.findall(".़?", word.replace("ज्ञ", "ग्य")):
        if letter[0] in _CONSONANTS:
            sounds += [rng.choice(_CONSONANTS.get(letter, _CONSONANTS[letter[0]])), _SCHWA]
        elif letter in "ंँ":
            sounds.append("N")
        elif letter == "्" or letter in _VOWELS:
            if sounds[-1:] == [_SCHWA] and letter >= "ा":
                sounds.pop()
            if letter in _VOWELS:
                sounds.append(rng.choice(_VOWELS[letter]))
    if sounds[-1:] == ["N"] and rng.random() < 0.5:
        sounds.pop()
    return "".join(_drop_schwas(sounds)).replace(_SCHWA, "a").lower()


def _drop_schwas(sounds: list[str]) -> list[str]:
    """The inherent vowel is silent at a word's end, and between two open syllables."""
    if len(sounds) > 2 and sounds[-1] == _SCHWA:
        sounds = sounds[:-1]
    for place in range(len(sounds) - 3, 2, -1):
        shape = "".join("V" if s[-1] in "aeiouə" else "C" for s in sounds[place - 2 : place + 3])
        if sounds[place] == _SCHWA and shape == "VCVCV":
            sounds = sounds[:place] + sounds[place + 1 :]
    return sounds
