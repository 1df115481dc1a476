"""Synthetic speech for the small encoder: eSpeak NG in many languages, and three neural voices."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import digits
from typing import NamedTuple

import espeakng_loader
import numpy as np
from huggingface_hub import hf_hub_download

from benchmarks.data import DATA
from kanosa.audio.espeak import phonemes, read_aloud
from kanosa.audio.sound import Sound
from kanosa.features.encoder.runtime import session_for
from kanosa.language import english
from recipes.calibration.speakers import common_english
from recipes.english import RATE
from recipes.small_encoder.real_speech import Speech, captions
from recipes.synthetic_speech import FEMALE_VOICES, MALE_VOICES

_INDIAN = ("mr", "hi", "bn", "gu", "kn", "ml", "or", "pa", "ta", "te", "as", "ur", "ne")
_OTHERS = (
    "af am ar bg ca cs cy da de el es eu fa fi fr ga he hr hu hy id is it ka ko lt lv mk ms nb nl "
    "pl pt ro ru sk sl sq sr sv sw tr uk vi"
)
_LANGUAGE_WEIGHTS = {
    **dict.fromkeys(_OTHERS.split(), 1),
    **dict.fromkeys(_INDIAN, 3),
    "mr": 14,
    "hi": 7,
    "en-us": 10,
    "en-gb": 4,
}
_SPECIAL_EFFECTS = re.compile("robo|whisper|croak|announcer|demonic|tweaky|fast", re.IGNORECASE)

# Piper's voices, each with its number of phrases. The last is five times as slow as the others.
_NEURAL_VOICES = {
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx": 1500,
    "en/en_US/john/medium/en_US-john-medium.onnx": 1500,
    "en/en_GB/cori/high/en_GB-cori-high.onnx": 300,
}


class Line(NamedTuple):
    """Something for eSpeak NG to say, in the order of `read_aloud`'s arguments."""

    text: str
    language: str
    voice: str
    words_a_minute: int


def vocabularies(share: Path) -> dict[str, list[str]]:
    """Return words of each language. Most are from the captions of Tux Paint's stamps."""
    words = defaultdict[str, set[str]](set)
    for caption in (share / "tuxpaint/stamps").rglob("*.txt"):
        for code, text in captions(caption).items():
            stripped = (word.strip(".,!?|।()") for word in text.split())
            words[code].update(word for word in stripped if len(word) > 1)
    entries = (DATA / "lexicons/marathi-wikipron.tsv").read_text("utf-8").splitlines()
    words["mr"].update(entry.split("\t")[0] for entry in entries)
    listed = {code: sorted(words[code]) for code in _LANGUAGE_WEIGHTS if len(words[code]) > 100}
    short = [word for word, _ in english.dictionary() if word.isalpha() and 2 < len(word) < 8]
    return listed | dict.fromkeys(("en-us", "en-gb"), short + 20 * common_english())


def espeak_lines(words: Mapping[str, Sequence[str]], count: int) -> list[Line]:
    """Draw phrases of one to five words, for voices that no benchmark or calibration uses."""
    random = np.random.default_rng(0)
    variants = Path(espeakng_loader.get_data_path(), "voices/!v").iterdir()
    # Gene2 is nearly Gene, so a tested voice keeps out all that differ from it by a number.
    tested = {name.rstrip(digits) for name in (*FEMALE_VOICES, *MALE_VOICES)}
    names = sorted(path.name for path in variants if path.name.rstrip(digits) not in tested)
    voices = [name for name in names if not _SPECIAL_EFFECTS.search(name)]
    weights = np.array([_LANGUAGE_WEIGHTS[code] for code in words])
    return [
        Line(
            _phrase(words[code], int(random.choice([1, 1, 2, 3, 5])), random),
            str(code),
            str(random.choice(voices)),
            int(random.integers(130, 200)),
        )
        for code in random.choice(list(words), count, p=weights / weights.sum())
    ]


def espeak_speech(lines: Sequence[Line]) -> Iterator[Speech]:
    """Yield each line as it is said."""
    for line in lines:
        if sound := read_aloud(*line):
            yield Speech(np.trim_zeros(sound.resampled(RATE).samples), line.text, line.language)


def neural_speech(words: Mapping[str, Sequence[str]]) -> Iterator[Speech]:
    """Yield words and short phrases in Piper's voices: English, and Indian words with an accent."""
    random = np.random.default_rng(0)
    for name, count in _NEURAL_VOICES.items():
        network = session_for(Path(hf_hub_download("rhasspy/piper-voices", name)))
        about = json.loads(
            Path(hf_hub_download("rhasspy/piper-voices", f"{name}.json")).read_text()
        )
        numbers, own = about["phoneme_id_map"], "en-gb" if "en_GB" in name else "en-us"
        for code, share in ((own, 0.8), ("mr", 0.1), ("hi", 0.1)):
            lengths = random.choice([1, 1, 1, 2, 3], round(share * count))
            texts = [_phrase(words[code], length, random) for length in lengths]
            for text, ipa in zip(texts, phonemes(texts, code), strict=True):
                # Piper wants single spaces between words, and a blank after each symbol.
                symbols = "^" + " ".join(word.replace(" ", "") for word in ipa.split("  ")) + ".$"
                ids = [n for s in symbols if s in numbers for n in (*numbers[s], *numbers["_"])]
                inputs = {
                    "input": np.array([ids]),
                    "input_lengths": np.array([len(ids)]),
                    "scales": np.array([0.7, random.uniform(0.9, 1.3), 0.9], np.float32),
                }
                sound = Sound(network.run(None, inputs)[0].ravel(), about["audio"]["sample_rate"])
                # An English voice does not make the sounds of another language's transcript.
                yield Speech(sound.resampled(RATE).samples, text if code == own else "", code)


def _phrase(words: Sequence[str], length: int, random: np.random.Generator) -> str:
    return " ".join(words[index] for index in random.integers(len(words), size=length))
