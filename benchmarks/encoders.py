"""Training and loading with the encoder that the benchmarks were asked to measure."""

from typing import Any

import kanosa
from kanosa.corpus import Corpus
from kanosa.encoder_sizes import EncoderSize

size: EncoderSize | None = None
"""It is set once, by the option --encoder. None measures Kanosa's default."""


def train(corpus: Corpus, **options: Any) -> kanosa.Recognizer:
    """Train a model of words, or a hybrid, as `kanosa.train` does."""
    has_none = options.get("method") in ("gmm", "vq") or options.get("features") == "fbank"
    return kanosa.train(corpus, encoder=None if has_none else size, **options)


def load(name: str) -> kanosa.Recognizer:
    """Open a bundled model."""
    return kanosa.load(name, encoder=None if name == "en-gmm" else size)
