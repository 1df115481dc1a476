"""`train`, `load`, and the recogniser that users hold."""

from pathlib import Path
from typing import Any

from kanosa.api.recognizer import Recognizer
from kanosa.corpus import Corpus, read_corpus
from kanosa.errors import naming
from kanosa.files import PathLike
from kanosa.model.storage import load_model
from kanosa.training.options import TrainingOptions
from kanosa.training.recipe import train_words
from kanosa.workers import Progress, Workers

__all__ = ["Recognizer", "load", "train"]


def train(
    corpus: Corpus, *, jobs: int | None = None, progress: Progress | None = None, **options: Any
) -> Recognizer:
    """Train on a folder of words, a manifest, a Kaldi directory or a list of `Recording`.

    The options are those of `kanosa train`: method, units, init, states, gaussians, codewords.
    """
    chosen, workers = TrainingOptions(**options), Workers(jobs, progress)
    return Recognizer(train_words(read_corpus(corpus), chosen, workers))


def load(path: PathLike) -> Recognizer:
    """Open a `.kanosa` file. Loading runs no code from it."""
    model = load_model(Path(path))
    with naming(path):
        return Recognizer(model)
