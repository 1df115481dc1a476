"""Making a personal model from a few recordings, and checking that it does no harm."""

import logging
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from kanosa.adaptation.methods import (
    METHODS,
    AdaptationUtterance,
    adapted,
    alignments_of,
    require_adaptable,
    suitable_methods,
)
from kanosa.api.hearing import AnySearch, Outcome, frames_of, recognized
from kanosa.api.voices import Voices, is_worth_learning
from kanosa.corpus import Recording
from kanosa.decoding.expectation import Vocabulary
from kanosa.decoding.isolated import WordSearch
from kanosa.emissions import Gaussians
from kanosa.errors import KanosaError, refuse_all, require
from kanosa.language.word_errors import WordErrors, paired
from kanosa.model.model import Model
from kanosa.training.thresholds import with_background
from kanosa.workers import Workers, chunks

_FOLDS = 3
_log = logging.getLogger(__name__)


class Adaptation(NamedTuple):
    """What `adapt` did."""

    steps: list[str]
    """Empty if every way did harm."""
    warp: float | None
    recordings: int
    seconds: float
    held_out: tuple[int, int, int] | None
    """Words tried, and the errors before and after; None if there were too few texts."""


def personal_model(
    voices: Voices, recordings: Sequence[Recording], method: str | None, workers: Workers
) -> tuple[Model, Adaptation]:
    require_adaptable(plain := voices.search.model)
    plain.acoustic.front_end.prepare()
    speakers = sorted({recording.speaker for recording in recordings} - {""})
    if len(speakers) > 1:
        _log.warning("These are by %d speakers, and will all be taken for one.", len(speakers))
    advice = "adapt reads each recording several times, so it takes files, not standard input"
    require(all(str(recording.audio) != "-" for recording in recordings), advice)

    search = voices.at(warp := voices.factor_of(recordings))
    model, examples = _examples(search, recordings, workers)
    steps = suitable_methods(model, list(examples.values()), all(each.text for each in examples))
    if method:
        is_gaussian = isinstance(model.acoustic.emissions, Gaussians)
        possible = (
            list(METHODS) if is_gaussian else ["shift"] * (model.kind.method != "hybrid") + ["map"]
        )
        require(method in possible, f"this model adapts by {' or '.join(possible)}")
        steps = [method]

    def fitted(held_out: Collection[Recording]) -> Model:
        rest = [example for recording, example in examples.items() if recording not in held_out]
        return adapted(model, rest, steps)

    def errors(recordings: Sequence[Recording], outcomes: Sequence[Outcome]) -> int:
        heard = ([word.word for word in getattr(each, "words", ())] for each in outcomes)
        pairs = map(paired, (examples[recording].words for recording in recordings), heard)
        return WordErrors.of([pair for own in pairs for pair in own]).errors

    def tried(fold: Sequence[Recording]) -> int:
        return errors(fold, recognized(search.using(fitted(set(fold))), fold))

    known, held_out = [recording for recording in examples if recording.text], None
    if len(known) >= _FOLDS:  # A first guess is no judge of a second.
        (before,) = workers.map(lambda some: errors(some, voices.each_alone(some)), [known])
        while (after := sum(workers.map(tried, _folds(known), "Checking"))) > before and steps:
            steps.pop()  # The last step is the boldest.
        if after > before:  # Even the warp does harm.
            model, warp, after = plain, None, before
        held_out = sum(len(examples[recording].words) for recording in known), before, after
    (personal,) = workers.map(fitted, [()])
    seconds = (
        sum(len(each.frames) for each in examples.values()) * model.acoustic.front_end.frame_seconds
    )
    personal = with_background(personal) if personal.refusal else personal
    return personal, Adaptation(steps, warp, len(examples), seconds, held_out)


def _folds(recordings: Sequence[Recording]) -> list[Sequence[Recording]]:
    """The takes of one text go to different folds."""
    ordered = sorted(recordings, key=lambda recording: recording.text)
    return [ordered[first::_FOLDS] for first in range(_FOLDS)]


def _examples(
    search: AnySearch, recordings: Sequence[Recording], workers: Workers
) -> tuple[Model, dict[Recording, AdaptationUtterance]]:
    """And a model that can say all their words."""
    vocabulary = Vocabulary(search.model)
    said = {recording: vocabulary.words_in(recording.text) for recording in recordings}
    model, spellings = vocabulary.extended(word for words in said.values() for word in words)
    unknown = dict.fromkeys(w for words in said.values() for w in words if w not in spellings)
    refuse_all(list(map(vocabulary.fault, unknown)), "words cannot be used")

    def example(recording: Recording) -> AdaptationUtterance | KanosaError | None:
        if not (words := [spellings[word] for word in said[recording]]):
            (result,) = recognized(search, [recording])
            if isinstance(result, KanosaError):
                return result
            if not is_worth_learning(result):
                _log.warning("%s: was not understood, so it is not learnt from.", recording.name)
                return None
            words = [word.word for word in result.words]
        try:
            is_one_word = isinstance(search, WordSearch) and len(words) == 1
            found = AdaptationUtterance(
                frames_of(model.acoustic.front_end, recording, is_one_word), words
            )
        except KanosaError as error:
            return error
        misfit = f"{recording.name}: is too short for its words; correct them, or remove it"
        return found if any(alignments_of(model, [found])) else KanosaError(misfit)

    groups = workers.map(lambda some: list(map(example, some)), chunks(recordings, 8), "Listening")
    found = dict(zip(recordings, chain.from_iterable(groups), strict=True))
    faults = [str(each) for each in found.values() if isinstance(each, KanosaError)]
    refuse_all(faults, "recordings cannot be used")
    examples = {
        recording: each
        for recording, each in found.items()
        if isinstance(each, AdaptationUtterance)
    }
    require(examples, "none of the recordings was understood; give a manifest with their text")
    return model, examples
