# ruff: noqa: RUF001  It is written in the phonetic alphabet.
"""Cross-lingual phone mapping: each sound of the IPA as the English phones that are nearest."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from kanosa.language.lexicon import Pronunciation, joined

# The nearest comes first. A + joins two phones, and a 0 is none.
_TABLE = """
    p:P,B  t,ʈ:T,D  k:K,G  q:K,G  pʰ:P,F  tʰ,ʈʰ:T  kʰ:K  b,ɓ,β:B,V  d:D,DH  ɖ,ɗ:D  ɡ,g,ɠ,ɢ:G
    c:CH,T+S,S  cʰ,tʃ,tɕ,ʈʂ,ʧ:CH  ɟ,ʄ:JH,Z  dʒ,dʑ,ɖʐ,ʤ:JH  ts,ʦ:T+S,S,CH  dz:Z,D+Z,JH  ʔ:0
    f,ɸ:F  v,ʋ:V,W  θ:TH  ð:DH  s:S  z:Z,JH  ʃ,ʂ,ɕ:SH  ʒ,ʐ,ʑ:ZH  ç:SH,HH  ʝ,j,ɥ:Y  ɬ:SH,L  ɮ:ZH,L
    x,χ:HH,K  ɣ:G,R  ʁ,ʀ:R,HH,G  h,ħ:HH  ɦ:HH,0  ʕ:0,AA
    m,ɱ:M  n:N  ɳ:N,D  ɲ:N+Y,N  ŋ,ɴ:NG,N  l,ɫ,ʟ:L  ɭ:L,D  ʎ:L+Y,Y  r,ɾ,ɽ:R,D  ɹ,ɻ:R  w,ʍ,ɰ:W
    i:IY,IH  iː:IY  ɪ:IH,IY  ɨ,ɯ:IH,UH  y,ʏ:UW,IY  e:EY,EH,IH  ɛ:EH  æ:AE  ø,œ,ɵ:ER,UH  ɜ,ɚ,ɝ:ER
    a:AA,AH,AE  aː:AA,AE,AH  ɑ,ɒ:AA,AO  ɐ,ʌ,ɤ:AH,AA  ə,ɘ:AH  ɔ:AO  o:OW,AO  ʊ:UH,UW  u,ʉ:UW,UH
    aɪ,ai,aj:AY  aʊ,au,aw,ʌu,əu:AW,OW  eɪ,ei,əi:EY  oʊ,əʊ,ou:OW  ɔɪ,oi,ɔʏ:OY
"""
_NEAREST = {
    sound: [tuple(filter("0".__ne__, way.split("+"))) for way in ways.split(",")]
    for sounds, ways in (entry.split(":") for entry in _TABLE.split())
    for sound in (unicodedata.normalize("NFD", each) for each in sounds.split(","))
}
_NASAL, _TIE = "\u0303", "\u0361"
_NEAREST[_NASAL] = [(), ("N",)]
_SOUND = re.compile("|".join(sorted(_NEAREST, key=len, reverse=True)))
_IPA_CHARACTERS = ("LATIN ", "GREEK ", "MODIFIER ", "COMBINING ", "SUPERSCRIPT ")  # By their names.
_IPA_SIGNS = ".:'’-~()|‖‿↗↘↑↓"  # Breaks, tunes, and what people type for length and stress.
_SECOND_CHOICE = -4.0  # In the units of a model's scores.

PHONES = frozenset(phone for ways in _NEAREST.values() for way in ways for phone in way)


def has_english_phones(phones: Collection[str]) -> bool:
    """Tell whether a model has enough of CMU's phones to lend them to other languages."""
    return len(PHONES.intersection(phones)) > 30


def is_ipa(phone: str) -> bool:
    """Tell whether a phone could be written in the IPA, which has no ASCII capitals or digits."""
    return not re.search("[A-Z0-9]", phone) and all(
        each in _IPA_SIGNS or unicodedata.name(each, "").startswith(_IPA_CHARACTERS)
        for each in phone
    )


def borrowed(phones: Sequence[str]) -> tuple[Pronunciation, ...]:
    """Return the likeliest English pronunciations of some phones in the IPA.

    Tones, and marks that English has no use for, are passed over.
    """
    plain = (unicodedata.normalize("NFD", phone).replace(_TIE, "") for phone in phones)
    sounds = [sound for phone in plain for sound in _SOUND.findall(phone)]
    single = [a for a, b in zip(sounds, [*sounds[1:], ""], strict=False) if a != b]
    return joined(
        [
            Pronunciation(way, _SECOND_CHOICE * bool(rank))
            for rank, way in enumerate(_NEAREST[sound])
        ]
        for sound in single
    )
