"""Making a personal model from a few recordings, and checking that it does no harm."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kanosa.api.hearing import AnySearch, frames_of, recognized
from kanosa.api.voices import Voices, is_worth_learning
from kanosa.corpus import Recording
from kanosa.emissions import Gaussians
from kanosa.errors import KanosaError, refuse_all, require
from kanosa.language.word_errors import WordErrors, paired
from kanosa.model.model import Model
from kanosa.search.expectation import Vocabulary
from kanosa.search.isolated import WordSearch
from kanosa.search.results import Result
from kanosa.training.adaptation import STEPS, Example, adapted, require_adaptable, suitable_steps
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
    search: AnySearch, recordings: Sequence[Recording], method: str | None, workers: Workers
) -> tuple[Model, Adaptation]:
    require_adaptable(search.model)
    search.model.front_end.prepare()
    voices = Voices(search)
    search = voices.at(warp := voices.factor_of(recordings))
    model, examples, used = _examples(search, recordings, workers)
    guessed = sum(not recording.text for recording in used)
    steps = suitable_steps(model, examples, transcribed=not guessed)
    if method:
        is_gaussian = isinstance(model.parameters.emissions, Gaussians)
        possible = list(STEPS) if is_gaussian else ["shift", "map"]
        require(method in possible, f"this model adapts by {' or '.join(possible)}")
        steps = [method]

    def fitted(some: Sequence[Example]) -> Model:
        return adapted(model, some, [STEPS[name] for name in steps])

    seen, held_out = Counter[str](), None
    folds = []  # Each word's takes go to different folds; where it has but one, so do the words.
    for example in examples:
        text = " ".join(example.words)
        seen[text] += 1
        folds.append((list(seen).index(text) + seen[text]) % _FOLDS)

    def errors(fold: int, adapting: bool = True) -> int:
        rest = [example for example, own in zip(examples, folds, strict=True) if own != fold]
        tried = [index for index, own in enumerate(folds) if own == fold and used[index].text]
        listener = search.using(fitted(rest)) if adapting else search
        outcomes = recognized(listener, [used[index] for index in tried]) if tried else []
        heard = ([word.word for word in getattr(each, "words", ())] for each in outcomes)
        pairs = map(paired, (examples[index].words for index in tried), heard)
        return WordErrors.of([pair for own in pairs for pair in own]).errors

    if len(used) - guessed >= _FOLDS:  # A first guess is no judge of a second.
        before = sum(workers.map(lambda fold: errors(fold, adapting=False), range(_FOLDS)))
        while (after := sum(workers.map(errors, range(_FOLDS), "Checking"))) > before:
            steps.pop()  # The last step is the boldest.
        held_out = (
            sum(len(e.words) for e, r in zip(examples, used, strict=True) if r.text),
            before,
            after,
        )
    (personal,) = workers.map(fitted, [examples])
    seconds = sum(len(example.frames) for example in examples) * model.front_end.frame_seconds
    return personal, Adaptation(steps, warp, len(used), seconds, held_out)


def _examples(
    search: AnySearch, recordings: Sequence[Recording], workers: Workers
) -> tuple[Model, list[Example], list[Recording]]:
    """A model that can say all their words, the examples, and the recordings that gave them."""
    vocabulary = Vocabulary(search.model)
    said = {recording: vocabulary.words_in(recording.text) for recording in recordings}
    model, spellings = vocabulary.extended(word for words in said.values() for word in words)
    unknown = dict.fromkeys(w for words in said.values() for w in words if w not in spellings)
    refuse_all(list(map(vocabulary.fault, unknown)), "words cannot be used")

    def example(recording: Recording) -> Example | KanosaError | None:
        words = [spellings[word] for word in said[recording]]
        try:
            is_one = isinstance(search, WordSearch) and len(words) <= 1
            frames = frames_of(model.front_end, recording, is_one)
        except KanosaError as error:
            return error
        if not words:
            (result,) = recognized(search, [recording])
            if not (isinstance(result, Result) and is_worth_learning(result)):
                _log.warning("%s: was not understood, so it is not learnt from.", recording.name)
                return None
            words = [word.word for word in result.words]
        return Example(frames, words)

    groups = workers.map(lambda some: list(map(example, some)), chunks(recordings, 8), "Listening")
    found = [each for group in groups for each in group]
    refuse_all(
        [str(each) for each in found if isinstance(each, KanosaError)], "recordings cannot be used"
    )
    kept = [
        (each, r) for each, r in zip(found, recordings, strict=True) if isinstance(each, Example)
    ]
    require(kept, "none of the recordings was understood; give a manifest with their text")
    return model, [each for each, _ in kept], [recording for _, recording in kept]
