"""Train the bundled English models: python -m recipes.english [en-gmm] [en-large]

Both learn from the alignments of a first Gaussian model. `recipes.small_encoder` makes `en`.
Some speakers are held out, for `recipes.calibration`.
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
from kanosa.language.g2p import GraphemeToPhoneme
from kanosa.language.network import SILENCE
from kanosa.language.smoothing import estimate
from kanosa.model.bundled import FOLDER
from kanosa.model.model import Model
from kanosa.model.storage import save_model
from kanosa.training.augmentation import AugmentationSource
from kanosa.training.hybrid import train_hybrid
from kanosa.training.options import TrainingOptions
from kanosa.workers import Progress, Workers

RATE = 16_000
_LEAST_WORD_SECONDS, _SINGLE_SHARE = 0.3, 0.6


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
    augment = AugmentationSource.of(recordings, RATE, settings={"decibels": (8, 30)}).augmentation
    copies = []
    for number, recording in enumerate(recordings):
        sound = recording.read().resampled(RATE)
        clip = augment(
            Clip(sound.samples, 0, Span(0, sound.seconds)), np.random.default_rng(number)
        )
        soundfile.write(path := folder / f"{number}.wav", clip.samples, RATE, "FLOAT")
        copies.append(replace(recording, audio=path))
    return copies


def single_words(teacher: Model, recordings: Sequence[Recording], folder: Path) -> list[Recording]:
    """Words cut out and set between pauses. The mean of one word is not that of a sentence."""
    random, words = np.random.default_rng(0), list[Recording]()
    alignments = kanosa.Recognizer(teacher).align_all(recordings)
    for recording, alignment in zip(recordings, alignments, strict=True):
        if isinstance(alignment, kanosa.KanosaError):
            continue
        samples = recording.read().resampled(RATE).samples
        pause = samples[: int(max(alignment.words[0].start - 0.03, 0.02) * RATE)]
        for text, start, end in alignment.words:
            if end - start > _LEAST_WORD_SECONDS and random.random() < _SINGLE_SHARE:
                before, after = (
                    np.resize(pause, n) for n in random.integers(RATE // 20, RATE // 3, 2)
                )
                word = np.concatenate((before, samples[int(start * RATE) : int(end * RATE)], after))
                soundfile.write(path := folder / f"word{len(words)}.wav", word, RATE, "FLOAT")
                words.append(Recording(path, text))
    return words


def gaussian_model(clean: Sequence[Recording], progress: Progress) -> Model:
    """Its phones ignore the words beside theirs, since a keyword's neighbours are unknown."""
    with tempfile.TemporaryDirectory() as scratch:
        return kanosa.train(
            [*clean, *noisy_copies(clean[::2], Path(scratch))],
            lexicon=english.DICTIONARY_FILE,
            speech="connected",
            context="word-internal",
            tied_states=1500,
            gaussians=12,
            speaker_adaptive=False,
            progress=progress,
        ).model


def trained(
    name: str, teacher: Model, recordings: Sequence[Recording], progress: Progress
) -> Model:
    if name == "en-large":
        options = TrainingOptions("hybrid", "phones", "connected", encoder="large")
        return train_hybrid(teacher, recordings, options, Workers(None, progress))
    with tempfile.TemporaryDirectory() as scratch:
        return gaussian_model(
            [*recordings, *single_words(teacher, recordings, Path(scratch))], progress
        )


def without_words(model: Model, recordings: Sequence[Recording]) -> Model:
    """The two models share the package's one dictionary, so neither stores a copy."""
    sentences = [[w for w in r.text.split() if w in english.dictionary()] for r in recordings]
    return replace(
        model,
        inventory=replace(model.inventory, lexicon={SILENCE: model.inventory.lexicon[SILENCE]}),
        g2p=GraphemeToPhoneme(is_english=True),
        ngram=estimate(list(filter(None, sentences)), 2),
        takes={},
        durations={},
    )


if __name__ == "__main__":
    recordings = split()[0]
    with working() as progress:
        teacher = without_words(gaussian_model(recordings, progress), recordings)
        for name in sys.argv[1:] or ("en-gmm", "en-large"):
            model = trained(name, teacher, recordings, progress)
            save_model(without_words(model, recordings), FOLDER / f"{name}.kanosa")
