"""Whole-word models of typed words, from synthetic takes."""

import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from kanosa.audio.clips import LEAST_SECONDS
from kanosa.audio.endpoints import find_speech
from kanosa.audio.espeak import read_aloud
from kanosa.audio.files import as_wav
from kanosa.corpus import Recording
from kanosa.features import Encoder
from kanosa.model.model import Model
from kanosa.training.isolated_words import read_words, train_word_models
from kanosa.training.options import TrainingOptions
from kanosa.workers import Workers

MOST_WORDS = 100

_VOICES = (("m3", 150), ("f2", 130), ("m1", 175), ("f4", 160))


def synthetic_words(texts: Sequence[str], language: str, encoder: Encoder) -> Model | None:
    """Train a model of each text. Return None if they are too many, or cannot be synthesised."""
    if not 1 < len(texts) <= MOST_WORDS:
        return None
    workers, wanted = Workers(), list(product(texts, _VOICES))
    options = TrainingOptions(
        "encoder", "words", "isolated", encoder=encoder.size, weights=encoder.folder
    )
    sounds = workers.map(lambda take: read_aloud(take[0], language, *take[1]), wanted)
    with tempfile.TemporaryDirectory() as scratch:
        takes = [
            Recording(Path(scratch, f"{n:03}.wav"), text) for n, (text, _) in enumerate(wanted)
        ]
        for take, sound in zip(takes, sounds, strict=True):
            if not (sound and sound.seconds > LEAST_SECONDS and find_speech(sound)):
                return None
            take.audio.write_bytes(as_wav(sound))
        return train_word_models(read_words(takes, options, workers), options)
