"""`train`, `load`, and the recogniser that users hold."""

from dataclasses import fields, replace
from pathlib import Path

from kanosa.api.recognizer import Recognizer
from kanosa.corpus import Corpus, read_corpus
from kanosa.corpus.reading import Inputs
from kanosa.encoder_sizes import EncoderSize, chosen_encoder, require_encoder
from kanosa.errors import naming
from kanosa.features.encoder import Encoder, size_of
from kanosa.files import PathLike
from kanosa.model.bundled import located
from kanosa.model.storage import load_model
from kanosa.outputs import CHECKPOINT, require_replaceable
from kanosa.training.options import (
    Features,
    Init,
    Method,
    PhoneContext,
    SpeechKind,
    TrainingOptions,
    Units,
)
from kanosa.workers import Progress, Workers

__all__ = ["Recognizer", "load", "train"]


def train(
    corpus: Corpus,
    *,
    method: Method | None = None,
    units: Units | None = None,
    speech: SpeechKind | None = None,
    init: Init = "segmental",
    states: int | None = None,
    gaussians: int | None = None,
    codewords: int | None = None,
    features: Features | None = None,
    epochs: int | None = None,
    lexicon: PathLike | None = None,
    language: str | None = None,
    context: PhoneContext | None = None,
    tied_states: int | None = None,
    questions: PathLike | None = None,
    others: Inputs = (),
    noise: Inputs = (),
    augment: int | None = None,
    denoise: bool = False,
    warp_training: bool = False,
    speaker_adaptive: bool | None = None,
    encoder: EncoderSize | None = None,
    weights: PathLike | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    cluster: str | None = None,
    checkpoint: PathLike | None = None,
) -> Recognizer:
    """Train on a folder, a manifest, a Kaldi directory or a list of `Recording`.

    The options are those of `kanosa train`, and what is left at None is chosen to suit the data.
    Long training keeps its progress in the file `checkpoint`, and goes on from there if the corpus
    and the options are the same.
    """
    given = dict(locals())
    from kanosa.training.train import train_model  # Recognition need not wait for it.

    options = {field.name: given[field.name] for field in fields(TrainingOptions)}
    chosen, workers = TrainingOptions(**options), Workers(jobs, progress, cluster)
    if path := Path(checkpoint) if checkpoint else None:
        require_replaceable(path, CHECKPOINT)
    return Recognizer(train_model(read_corpus(corpus), chosen, workers, path))


def load(
    path: PathLike, weights: PathLike | None = None, *, encoder: EncoderSize | None = None
) -> Recognizer:
    """Open a `.kanosa` file, or a bundled model: "en", "any" or "en-gmm". No code in it is run.

    `encoder` chooses the "small" or the "large" form of "en" or "any"; other models keep their own.
    `weights` is a folder with those of the large encoder, if they are not to be downloaded.
    """
    model = load_model(located(path, chosen_encoder(encoder, weights)))
    front_end = model.acoustic.front_end
    with naming(path):
        require_encoder(encoder, size := size_of(front_end))
        if weights and isinstance(front_end, Encoder) and size == "large":
            model = model.with_acoustic(front_end=replace(front_end, folder=Path(weights)))
        return Recognizer(model)
