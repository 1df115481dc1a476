"""Making a personal model from a few recordings, and checking that it does no harm."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from statistics import mode
from typing import NamedTuple

from kanosa.adaptation.methods import (
    AdaptationUtterance,
    adapted,
    alignments_of,
    require_adaptable,
    suitable_methods,
)
from kanosa.corpus import Recording
from kanosa.corpus.analysis import front_end_frames
from kanosa.decoding.corpus_alignment import align_all
from kanosa.decoding.interface import Outcome, UtteranceDecoder
from kanosa.decoding.multipass import is_worth_learning
from kanosa.decoding.results import Result
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.errors import KanosaError, refuse_all, require
from kanosa.language.word_errors import WordErrors, paired
from kanosa.model.model import Model
from kanosa.workers import Workers, chunks

_FOLDS = 3
_SURE_OF_ANOTHER = 0.9  # A take that is heard as another word this surely contradicts its label.
_LIKE_NO_WORD = 0.02  # So does one that the encoder, which knows any voice, finds this unlikely.
_LEAST_FIT = 0.15  # And so does a sentence whose transcript fits it less well than this.
_log = logging.getLogger(__name__)


class Adaptation(NamedTuple):
    """What `adapt` did."""

    steps: list[str]
    """The methods that were applied. It is empty if every way did harm."""
    warp: float | None
    recordings: int
    seconds: float
    """These two count what was learnt from."""
    held_out: tuple[int, int, int] | None
    """Words tried, and the errors before and after; None if there were too few texts."""


def personal_model(
    decoder: UtteranceDecoder, recordings: Sequence[Recording], method: str | None, workers: Workers
) -> tuple[Model, Adaptation]:
    """Adapt the decoder's model to one speaker, by `method` or by those that suit the data.

    Recordings with text are held out in turn, and the boldest method is dropped until they have no
    more errors than before.
    """
    require_adaptable(plain := decoder.model)
    plain.acoustic.front_end.prepare()
    speakers = sorted({recording.speaker for recording in recordings} - {""})
    if len(speakers) > 1:
        _log.warning("These are by %d speakers, and will all be taken for one.", len(speakers))
    require_files(recordings)

    warped = decoder.at_warp(warp := decoder.warp_of(recordings))
    model, utterances = _utterances(warped, plain, recordings, workers)
    methods = suitable_methods(model, list(utterances.values()), all(r.text for r in utterances))
    if method:
        possible = model.acoustic.emissions.adaptation_methods
        require(method in possible, f"this model adapts by {' or '.join(possible)}")
        methods = [method]

    def fitted(held_out: Collection[Recording]) -> Model:
        rest = [own for recording, own in utterances.items() if recording not in held_out]
        return adapted(model, rest, methods)

    def errors(recordings: Sequence[Recording], outcomes: Sequence[Outcome]) -> int:
        heard = ([word.word for word in getattr(each, "words", ())] for each in outcomes)
        pairs = map(
            paired, (utterances[recording].words for recording in recordings), heard, strict=True
        )
        return WordErrors.of([pair for own in pairs for pair in own]).errors

    def tried(fold: Sequence[Recording]) -> int:
        return errors(fold, warped.with_model(fitted(set(fold))).decode(fold))

    known, held_out = [recording for recording in utterances if recording.text], None
    if len(known) >= _FOLDS:  # A first guess is no judge of a second.
        (before,) = workers.map(lambda some: errors(some, decoder.decode(some)), [known])
        while (after := sum(workers.map(tried, _folds(known), "Checking"))) > before and methods:
            methods.pop()
        if after > before:  # Even the warp does harm.
            model, warp, after = plain, None, before
        held_out = sum(len(utterances[recording].words) for recording in known), before, after
    (personal,) = workers.map(fitted, [()])
    frames = sum(len(each.frames) for each in utterances.values())
    seconds = frames * model.acoustic.front_end.frame_seconds
    return personal, Adaptation(methods, warp, len(utterances), seconds, held_out)


def require_files(recordings: Sequence[Recording]) -> None:
    """Refuse standard input, which can be read only once."""
    advice = "adapt reads each recording several times, so it takes files, not standard input"
    require(all(str(recording.audio) != "-" for recording in recordings), advice)


def _folds(recordings: Sequence[Recording]) -> list[Sequence[Recording]]:
    """Deal the recordings out so that the takes of one text go to different folds."""
    ordered = sorted(recordings, key=lambda recording: recording.text)
    return [ordered[first::_FOLDS] for first in range(_FOLDS)]


def _utterances(
    decoder: UtteranceDecoder,
    plain: Model,
    recordings: Sequence[Recording],
    workers: Workers,
) -> tuple[Model, dict[Recording, AdaptationUtterance]]:
    """Return a model that can say all the words, and each recording that is fit to learn from."""
    vocabulary = Vocabulary(decoder.model)
    said = {recording: vocabulary.words_in(recording.text) for recording in recordings}
    model, spellings = vocabulary.extended(word for words in said.values() for word in words)
    unknown = dict.fromkeys(w for words in said.values() for w in words if w not in spellings)
    refuse_all(list(map(vocabulary.fault, unknown)), "words cannot be used")

    def utterance(recording: Recording) -> AdaptationUtterance | str:
        """Return it, or why it is not learnt from."""
        if not (words := [spellings[word] for word in said[recording]]):
            if isinstance(result := decoder.decode([recording])[0], KanosaError):
                raise result
            if not is_worth_learning(result):
                return "was not understood"
            words = [word.word for word in result.words]
        is_one_word = decoder.expects_one_word and len(words) == 1
        frames = front_end_frames(model.acoustic.front_end, recording, is_one_word)
        found = AdaptationUtterance(frames, words)
        misfit = f"{recording.name}: is too short for its words; correct them, or remove it"
        require(any(alignments_of(model, [found])), misfit)
        if said[recording] and not (is_one_word and words[0] in decoder.words):
            # The warp itself may be to blame, and is checked later.
            return (_misfit(decoder.model, recording) and _misfit(plain, recording)) or found
        return found

    def outcome(recording: Recording) -> AdaptationUtterance | str | KanosaError:
        try:
            return utterance(recording)
        except KanosaError as error:
            return error

    groups = workers.map(lambda some: list(map(outcome, some)), chunks(recordings, 8), "Listening")
    found = dict(zip(recordings, chain.from_iterable(groups), strict=True))
    faults = [str(each) for each in found.values() if isinstance(each, KanosaError)]
    refuse_all(faults, "recordings cannot be used")
    if decoder.expects_one_word:
        labels = {r: spellings[words[0]] for r, words in said.items() if len(words) == 1}
        expected = {r: label for r, label in labels.items() if label in decoder.words}
        found |= _mislabelled(decoder, expected, workers)
    for recording, each in found.items():
        if isinstance(each, str):
            _log.warning("%s: %s, so it is not learnt from.", recording.name, each)
    utterances = {r: each for r, each in found.items() if isinstance(each, AdaptationUtterance)}
    if any(said.values()):
        require(utterances, "every recording contradicts its text; check the labels")
    require(utterances, "none of the recordings was understood; give a manifest with their text")
    return model, utterances


def _mislabelled(
    decoder: UtteranceDecoder, labels: Mapping[Recording, str], workers: Workers
) -> dict[Recording, str]:
    """Say how each take of one word contradicts its label, if it does.

    Two words that are each mostly heard as the other, however unsurely, count as swapped.
    """
    outcomes = chain.from_iterable(workers.map(decoder.decode, chunks(list(labels), 8)))
    results = {r: own for r, own in zip(labels, outcomes, strict=True) if isinstance(own, Result)}
    guesses = defaultdict[str, list[str | None]](list)
    for recording, result in results.items():
        guesses[labels[recording]].append(result.text)
    usual = {
        label: guess
        for label, own in guesses.items()
        if (guess := mode(own)) and guess != label and 2 * own.count(guess) > len(own)
    }
    faults = {}
    for recording, result in results.items():
        if (label := labels[recording]) in usual and usual.get(usual[label]) == label:
            faults[recording] = f"is labelled {label}, which seems swapped with {usual[label]}"
        elif result.text != label and result.confidence >= _SURE_OF_ANOTHER:
            faults[recording] = f"is labelled {label}, but sounds like {result.text}"
        elif decoder.model.kind.method == "encoder" and result.confidence < _LIKE_NO_WORD:
            faults[recording] = "sounds like none of the words"
    return faults


def _misfit(model: Model, recording: Recording) -> str | None:
    """Say so if a recording does not sound like its text. Learning it would corrupt the model."""
    (alignment,) = align_all(model, [recording], [recording.text], Workers(1))
    fits = not isinstance(alignment, KanosaError) and alignment.fit >= _LEAST_FIT
    return None if fits else "does not sound like its text"
