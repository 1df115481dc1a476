"""`train`, `load`, and the recogniser that users hold."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from kanosa.api.recognizer import Recognizer
from kanosa.corpus import Corpus, read_corpus
from kanosa.errors import naming
from kanosa.features import Encoder
from kanosa.files import PathLike, require_replaceable
from kanosa.model.bundled import located
from kanosa.model.storage import load_model
from kanosa.training.options import TrainingOptions
from kanosa.workers import Progress, Workers

__all__ = ["Recognizer", "load", "train"]


def train(
    corpus: Corpus,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
    cluster: str | None = None,
    checkpoint: PathLike | None = None,
    **options: Any,
) -> Recognizer:
    """Train on a folder, a manifest, a Kaldi directory or a list of `Recording`.

    The options are those of `kanosa train`. Training keeps its progress in the file `checkpoint`,
    and goes on from there if the corpus and options are the same.
    """
    from kanosa.training.train import train_model  # Recognition need not wait for it.

    chosen, workers = TrainingOptions(**options), Workers(jobs, progress, cluster)
    if path := Path(checkpoint) if checkpoint else None:
        require_replaceable(path, ".checkpoint")
    return Recognizer(train_model(read_corpus(corpus), chosen, workers, path))


def load(path: PathLike, weights: PathLike | None = None) -> Recognizer:
    """Open a `.kanosa` file, or a bundled model: "en" or "en-gmm". Loading runs no code from it.

    `weights` is a folder with those of the pretrained encoder, if they are not to be downloaded.
    """
    model = load_model(located(path))
    if weights and isinstance(model.acoustic.front_end, Encoder):
        model = model.with_acoustic(
            front_end=replace(model.acoustic.front_end, folder=Path(weights))
        )
    with naming(path):
        return Recognizer(model)
