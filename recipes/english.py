"""Train the bundled English models: python -m recipes.english [en-gmm] [en]

`en` learns from the alignments of `en-gmm`. Some speakers are held out, for `keyword_odds`.
"""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

import kanosa
from benchmarks.data import AN4, LIBRISPEECH, SPEECHOCEAN
from kanosa.audio.clips import Clip
from kanosa.audio.endpoints import Span
from kanosa.cli.terminal import working
from kanosa.corpus import Recording, read_corpus
from kanosa.language import english
from kanosa.language.network import SILENCE
from kanosa.language.pronouncer import Pronouncer
from kanosa.language.smoothing import estimate
from kanosa.model.bundled import FOLDER, NAMES
from kanosa.model.model import Model
from kanosa.model.storage import save_model
from kanosa.training.altering import augmentation_for
from kanosa.training.hybrid import train_hybrid
from kanosa.training.options import TrainingOptions
from kanosa.workers import Progress, Workers

RATE = 16_000


def split() -> tuple[list[Recording], list[Recording]]:
    """The recordings to train on, and those of the speakers who are held out."""
    training: list[Recording] = []
    held_out: list[Recording] = []
    for folder, chosen in (
        (LIBRISPEECH, slice(3, None, 8)),
        (SPEECHOCEAN, slice(4, None, 9)),
        (AN4, slice(0)),
    ):
        recordings = read_corpus(folder / "train.csv")
        speakers = sorted({recording.speaker for recording in recordings})[chosen]
        for recording in recordings:
            own = replace(recording, text=recording.text.lower())
            (held_out if recording.speaker in speakers else training).append(own)
    return training, held_out


def noisy_copies(recordings: Sequence[Recording], folder: Path) -> list[Recording]:
    augment = replace(augmentation_for(recordings, RATE, TrainingOptions()), decibels=(8, 30))
    copies = []
    for number, recording in enumerate(recordings):
        sound = recording.read().resampled(RATE)
        clip = augment(
            Clip(sound.samples, 0, Span(0, sound.seconds)), np.random.default_rng(number)
        )
        soundfile.write(path := folder / f"{number}.wav", clip.samples, RATE, "FLOAT")
        copies.append(replace(recording, audio=path))
    return copies


def gaussian_model(recordings: Sequence[Recording], progress: Progress) -> Model:
    """Its phones ignore the words beside theirs, since a keyword's neighbours are unknown."""
    with tempfile.TemporaryDirectory() as scratch:
        return kanosa.train(
            [*recordings, *noisy_copies(recordings[::2], Path(scratch))],
            lexicon=english.dictionary_file(),
            context="word-internal",
            tied_states=1500,
            gaussians=12,
            speaker_adaptive=False,
            progress=progress,
        ).model


def hybrid_model(recordings: Sequence[Recording], progress: Progress) -> Model:
    options = TrainingOptions(method="hybrid", units="phones", speech="connected")
    return train_hybrid(kanosa.load("en-gmm").model, recordings, options, Workers(None, progress))


def without_words(model: Model, recordings: Sequence[Recording]) -> Model:
    """The dictionary is a dependency's, so none of it is stored."""
    sentences = [[w for w in r.text.split() if w in english.dictionary()] for r in recordings]
    return replace(
        model,
        inventory=replace(model.inventory, lexicon={SILENCE: model.inventory.lexicon[SILENCE]}),
        pronouncer=Pronouncer(is_english=True),
        ngram=estimate(list(filter(None, sentences)), 2),
        takes={},
        durations={},
    )


if __name__ == "__main__":
    recordings = split()[0]
    for name in sys.argv[1:] or reversed(NAMES):
        with working() as progress:
            model = (hybrid_model if name == "en" else gaussian_model)(recordings, progress)
        save_model(without_words(model, recordings), FOLDER / f"{name}.kanosa")
