"""Teaching the model `any` one language, from some minutes of transcribed sentences."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kanosa.corpus import Recording
from kanosa.decoding.corpus_alignment import align_all
from kanosa.decoding.results import Alignment
from kanosa.emissions import Softmax
from kanosa.errors import KanosaError, refuse_all, require
from kanosa.features import Encoder
from kanosa.features.tdnn import TdnnLayer
from kanosa.hmm.initial import AlignedFrames
from kanosa.language.annotations import spoken_texts
from kanosa.language.labels import words_of
from kanosa.language.spelling import foreign_words
from kanosa.model.model import Model
from kanosa.notices import MOST_SHOWN, warn
from kanosa.training.hybrid import rounded
from kanosa.training.hybrid.examples import make_examples
from kanosa.training.hybrid.fine_tuning import fine_tuned
from kanosa.training.hybrid.priors import with_scaled_priors
from kanosa.training.personalising import require_files
from kanosa.training.recipes.hybrid import HYBRID_RECIPES
from kanosa.workers import Workers, chunks

LEAST_SECONDS, MOST_SECONDS = 30, 3600
"""The speech that it needs, and the most that it learns from, which bounds its time and memory."""

_RECORDINGS_A_RUN = 500
_AUGMENTED_SECONDS, _MOST_COPIES = 2000, 6  # Less speech gets more altered copies.
_OLD_PRIOR_FRAMES = 3000  # The old priors weigh as much as a minute of the language.
_log = logging.getLogger(__name__)


class LanguageAdaptation(NamedTuple):
    """What `adapt` learnt a language from."""

    language: str
    recordings: int
    speakers: int
    seconds: float


def language_adapted(
    model: Model,
    recordings: Sequence[Recording],
    language: str | None,
    workers: Workers,
) -> tuple[Model, LanguageAdaptation]:
    """Return a model whose own language is this one, and whose network has heard it.

    The model aligns the transcripts itself. Its states get their priors in the language, and its
    hidden layers are then fine-tuned on the recordings and on altered copies of them.
    """
    assert model.g2p
    language = language or model.g2p.language
    require(language, "say which language the recordings are in, as with --language mr")
    assert language
    model = replace(model, g2p=model.g2p.speaking(language, model.inventory.units))
    front_end, softmax = model.acoustic.front_end, model.acoustic.emissions
    assert isinstance(front_end, Encoder)
    assert isinstance(softmax, Softmax)
    front_end.prepare()
    texts = spoken_texts(each.text for each in recordings)
    _require_language(texts, language)
    spoken = [replace(each, text=text) for each, text in zip(recordings, texts, strict=True)]
    usable = _usable(model, list(dict.fromkeys(spoken)), workers)
    seconds = sum(usable.values())

    copies = min(round(_AUGMENTED_SECONDS / seconds), _MOST_COPIES)
    recipe = replace(HYBRID_RECIPES["encoder"], copies=copies)
    examples = make_examples(model, list(usable), front_end, recipe, (), workers)
    for index, (frames, states) in enumerate(examples):
        examples[index] = AlignedFrames(front_end.projected(frames).astype(np.float16), states)
    states = np.concatenate([each.alignment for each in examples])
    counts = np.bincount(states, minlength=softmax.state_count) / (1 + copies)
    old = model.acoustic.occupancy  # It holds the priors themselves, as they sum to 1.
    priors = (counts + _OLD_PRIOR_FRAMES * old) / (counts.sum() + _OLD_PRIOR_FRAMES)
    softmax = with_scaled_priors(softmax.matrix, softmax.biases - np.log(old), priors)

    layers = fine_tuned(model.acoustic.layers, softmax, examples, workers)
    layers = tuple(TdnnLayer(rounded(matrix), rounded(bias), step) for matrix, bias, step in layers)
    speakers = len({recording.speaker for recording in usable})
    about = LanguageAdaptation(language, len(usable), speakers, seconds)
    return model.with_acoustic(layers=layers, emissions=softmax, occupancy=priors), about


def _require_language(texts: Sequence[str], language: str) -> None:
    """Refuse texts in another script, which espeak-ng would read by that script's own language."""
    words = sorted({word for text in texts for word in words_of(text)})
    require(
        2 * len(foreign_words(words, language)) <= len(words),
        f"most words of the transcripts are not in the script of {language}; check that code",
    )


def _usable(
    model: Model, recordings: Sequence[Recording], workers: Workers
) -> dict[Recording, float]:
    """Return the seconds of each recording that aligns with no problem, and name the others."""
    untranscribed = [f"{each.name}: has no text" for each in recordings if not each.text]
    refuse_all(untranscribed, "recordings need a transcript, to teach a language")
    require_files(recordings)
    usable, faults, seconds = dict[Recording, float](), list[str](), 0.0
    for recording, found in _shuffled_alignments(model, recordings, workers):
        if seconds > MOST_SECONDS:
            spare = len(recordings) - len(usable) - len(faults)
            _log.warning(
                "An hour is enough, so %d recordings, drawn at random, are not used.", spare
            )
            break
        if isinstance(found, KanosaError):
            faults.append(str(found))
        elif found.problems:
            faults.append(f"{recording.name}: {found.problems[0]}")
        else:
            usable[recording] = found.words[-1].end - found.words[0].start
            seconds += usable[recording]
    warn(_log, "These are not learnt from", faults, MOST_SHOWN)
    require(
        len(usable) > len(faults),
        "most of the recordings cannot be used; check their transcripts, and the language's code",
    )
    require(
        seconds >= LEAST_SECONDS,
        f"a language needs at least {LEAST_SECONDS} s of speech, and this is {seconds:.0f} s; "
        "record more with kanosa record",
    )
    return usable


def _shuffled_alignments(
    model: Model, recordings: Sequence[Recording], workers: Workers
) -> Iterator[tuple[Recording, Alignment | KanosaError]]:
    """Align the recordings only as they are asked for, in an order that mixes their speakers."""
    ordered = sorted(recordings, key=lambda each: (str(each.audio), each.start))
    shuffled = [ordered[index] for index in np.random.default_rng(0).permutation(len(ordered))]
    for some in chunks(shuffled, _RECORDINGS_A_RUN):
        outcomes = align_all(model, some, [each.text for each in some], workers)
        yield from zip(some, outcomes, strict=True)
