"""From a corpus to the frames of each word's takes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.clips import working_rate
from kanosa.corpus import Recording
from kanosa.corpus.recording import turn_to_read
from kanosa.errors import KanosaError, refuse_all
from kanosa.features import FrontEnd
from kanosa.workers import Outcome, Workers, chunks


class Takes(NamedTuple):
    frames: Ragged
    speech: Floats
    """(takes, 2): where the speech starts and ends, as shares of each take's length."""

    @classmethod
    def joined(cls, parts: Sequence["Takes"]) -> "Takes":
        frames, speech = zip(*parts, strict=True)
        return cls(Ragged.joined(frames), np.concatenate(speech))


class _Group(NamedTuple):
    takes: Takes | None
    lowest_rate: int
    problems: list[str]


def word_front_end(rate: int) -> FrontEnd:
    """Settings that carry a word over to other voices, microphones and rooms."""
    return FrontEnd(
        rate,
        low_hertz=60,
        range_decibels=45,
        silence_decibels=30,
        mean_removal=0.35,
        mean_of_speech=True,
        delta_windows=(3, 2),
    )


def at_lowest_rate(
    first: Recording, analyse: Callable[[int], tuple[Outcome, list[int], list[str]]]
) -> tuple[int, Outcome]:
    """Analyse in the band that all recordings share. `analyse` also gives rates and problems."""
    rate = 8_000
    with suppress(KanosaError):  # Reported below, with any others.
        rate = working_rate(next(first.blocks()).rate)
    outcome, rates, problems = analyse(rate)
    refuse_all(problems, "recordings cannot be used")
    lowest = working_rate(min(rates))
    return (lowest, analyse(lowest)[0]) if lowest < rate else (rate, outcome)


def read_takes(
    recordings: Sequence[Recording], workers: Workers
) -> tuple[FrontEnd, dict[str, Takes]]:
    # Sorted, so that the order of a manifest's rows cannot change the model.
    ordered = sorted(recordings, key=lambda r: (r.text, str(r.audio), r.start))
    groups = [chunk for _, own in groupby(ordered, lambda r: r.text) for chunk in chunks(list(own))]

    def analyse(rate: int) -> tuple[list[_Group], list[int], list[str]]:
        work = partial(_analyse, front_end=word_front_end(rate))
        done = list(workers.map(work, groups, "Reading"))
        return done, [g.lowest_rate for g in done], [fault for g in done for fault in g.problems]

    rate, analysed = at_lowest_rate(ordered[0], analyse)
    by_word = groupby(zip(groups, analysed, strict=True), lambda pair: pair[0][0].text)
    return word_front_end(rate), {
        word: Takes.joined([group.takes for _, group in own if group.takes])
        for word, own in by_word
    }


def _analyse(recordings: Sequence[Recording], front_end: FrontEnd) -> _Group:
    clips, rates, problems = [], [], []
    with turn_to_read(recordings):
        for recording in recordings:
            try:
                sound = recording.read()
                rates.append(sound.rate)
                clips.append(recording.clip(sound, front_end.rate))
            except KanosaError as error:
                problems.append(str(error))
    if problems:
        return _Group(None, 0, problems)
    samples = Ragged.of([clip.samples for clip in clips])
    speech = np.array([clip.speech for clip in clips]) * front_end.rate / samples.lengths[:, None]
    return _Group(Takes(front_end(samples), speech), min(rates), [])
