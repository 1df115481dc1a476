"""Short texts, each said by several voices: cut from English corpora, or synthetic."""

import io
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import soundfile

import kanosa
from benchmarks.data import CMU_DICTIONARY, DATA
from kanosa.arrays import Floats
from kanosa.audio.endpoints import find_speech
from kanosa.audio.sound import Sound
from kanosa.corpus import read_corpus
from recipes.synthetic_speech import FEMALE_VOICES, MALE_VOICES

RATE = 16_000

_CORPORA = ("librispeech", "speechocean", "an4")
_SECONDS = (0.25, 1.3)
_MOST_WORDS = 3

# What the syllables of made-up words start with, and go on with; _ is nothing.
_INDIC = "क ख ग घ च छ ज झ ट ठ ड ढ ण त थ द ध न प फ ब भ म य र ल व श ष स ह"
_FINALS = "a ai ao an ang e en eng u i ou"
_TONAL = " ".join(final + tone for final in _FINALS.split() for tone in "1234")
_SYLLABLES = {
    "mr": (f"{_INDIC} ळ प्र स्त क्ष", "_ ा ि ी ु ू े ो ै ौ ं ां"),
    "hi": (f"{_INDIC} ज़ ड़ त्र", "_ ा ि ी ु ू े ो ै ौ ाँ"),
    "ta": ("க ச ட த ப ற ங ஞ ண ந ம ன ய ர ல வ ழ ள", "_ ா ி ீ ு ூ ெ ே ை ொ ோ"),
    "cmn-latn-pinyin": ("b p m d t n l g k h zh ch sh r z c s", _TONAL),
    "vi": ("b c ch d đ h kh l m n ng nh ph s t th tr v x", "a á à ả ã ạ ô ố ồ ộ ư ứ ừ ơ ờ an ánh"),
    "ar": ("ب ت ث ج ح خ د ذ ر ز س ش ص ض ط ع غ ف ق ك ل م ن ه و ي", "َ ِ ُ َا ِي ُو َلْ ِنْ"),
    "ru": ("б в г д ж з к л м н п р с т ф х ц ч ш щ ст пр", "а я о ё у ю ы и э е ой аль"),
    "de": ("b d f g h j k l m n p r s sch t w z pf br", "a e i o u ä ö ü ei au eu ach ich ahn er"),
    "fr": ("b ch d f g j l m n p r s t v z gn tr", "a é è i o ou u eu an on in oi our elle"),
    "es": ("b c ch d f g j l ll m n ñ p r rr s t z", "a e i o u ia ue an es ar"),
    "pl": ("b c cz ć d dz g h k l ł m n p r rz s sz ś t w z", "a e i o u y ą ę"),
    "tr": ("b c ç d f g h k l m n p r s ş t v y z", "a e ı i o ö u ü ak er"),
    "fi": ("h j k kk l ll m n p r s t tt v", "a aa e ee i ii o u uu y ä ö ai uo"),
    "sw": ("b ch d f g j k l m mb n nd ng ny p s sh t w y z", "a e i o u"),
}


class Take(NamedTuple):
    voice: str
    samples: Floats


Phrase = list[Take]


def spoken_phrases() -> tuple[list[Phrase], list[Floats]]:
    """Runs of words that several people said, and the whole recordings."""
    recordings = [r for name in _CORPORA for r in read_corpus(DATA / f"corpora/{name}/train.csv")]
    aligner = kanosa.train(recordings, units="phones", lexicon=CMU_DICTIONARY)
    with ThreadPoolExecutor() as pool:
        sounds = list(pool.map(lambda r: r.read().resampled(RATE).samples, recordings))
    phrases = defaultdict(list)
    for recording, samples, aligned in zip(
        recordings, sounds, aligner.align_all(recordings), strict=True
    ):
        words = () if isinstance(aligned, kanosa.KanosaError) else aligned.words
        for first in range(len(words)):
            for stop in range(first + 1, min(first + _MOST_WORDS, len(words)) + 1):
                start, end = words[first].start, words[stop - 1].end
                if _SECONDS[0] <= end - start <= _SECONDS[1]:
                    take = Take(recording.speaker, samples[int(start * RATE) : int(end * RATE)])
                    phrases[tuple(word.label for word in words[first:stop])].append(take)
    return [own for own in phrases.values() if len({take.voice for take in own}) > 1], sounds


def synthetic_phrases(count: int, random: np.random.Generator) -> list[Phrase]:
    """Made-up words of many languages, each in two voices."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_said_twice, random.spawn(count)))


def _said_twice(random: np.random.Generator) -> Phrase:
    language, takes = str(random.choice(list(_SYLLABLES))), []
    syllables = [
        "".join(random.choice(part.split()) for part in _SYLLABLES[language]).rstrip("_")
        for _ in range(random.integers(1, 4))
    ]
    word = (" " * (language == "vi")).join(syllables)
    for voice in random.choice(FEMALE_VOICES + MALE_VOICES, 2, replace=False):
        pitch, speed = random.integers(20, 80), random.integers(110, 200)
        command = ["espeak-ng", "--stdout", f"-v{language}+{voice}", f"-p{pitch}", f"-s{speed}"]
        wave = subprocess.run([*command, word], capture_output=True, check=True).stdout
        sound = Sound.of(*soundfile.read(io.BytesIO(wave))).resampled(RATE)
        start, end = find_speech(sound) or (0, sound.seconds)
        takes.append(Take(str(voice), sound.samples[int(start * RATE) : int(end * RATE)]))
    return takes
