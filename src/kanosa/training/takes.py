"""From a corpus to the frames of each word's takes, and of altered copies of them."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.augmentation import Augmentation
from kanosa.audio.clips import Clip, working_rate
from kanosa.corpus import Recording
from kanosa.corpus.recording import turn_to_read
from kanosa.errors import KanosaError, refuse_all
from kanosa.features import Analyser
from kanosa.training.altering import augmentation_for, copies_for
from kanosa.training.options import TrainingOptions
from kanosa.workers import Outcome, Workers, chunks


class Takes(NamedTuple):
    frames: Ragged
    speech: Floats
    """(takes, 2): where the speech starts and ends, as shares of each take's length."""

    @classmethod
    def of(cls, clips: Sequence[Clip], front_end: Analyser) -> "Takes":
        samples = Ragged.of([clip.samples for clip in clips])
        seconds = samples.lengths[:, None] / front_end.rate
        return cls(front_end(samples), np.array([clip.speech for clip in clips]) / seconds)

    @classmethod
    def joined(cls, parts: Sequence["Takes"]) -> "Takes":
        frames, speech = zip(*parts, strict=True)
        return parts[0] if len(parts) == 1 else cls(Ragged.joined(frames), np.concatenate(speech))

    @property
    def usual_length(self) -> float:
        """Of the speech, in frames."""
        return float(np.median(np.diff(self.speech)[:, 0] * self.frames.lengths))


class Taught(NamedTuple):
    """One word."""

    recordings: list[Recording]
    takes: Takes
    copies: list[Takes]

    @property
    def with_copies(self) -> Takes:
        return Takes.joined([self.takes, *self.copies])


class _Group(NamedTuple):
    analysed: list[Takes]
    """The takes, and then each round of copies."""
    lowest_rate: int
    problems: list[str]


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
    recordings: Sequence[Recording],
    front_end_at: Callable[[int], Analyser],
    options: TrainingOptions,
    workers: Workers,
) -> tuple[Analyser, dict[str, Taught]]:
    # Sorted, so that the order of a manifest's rows cannot change the model.
    ordered = sorted(recordings, key=lambda r: (r.text, str(r.audio), r.start))
    by_word = {word: list(own) for word, own in groupby(ordered, lambda r: r.text)}
    size = 8 if options.method == "encoder" else 64  # Each is far more work for the encoder.
    groups = [chunk for own in by_word.values() for chunk in chunks(own, size)]
    copies = {word: copies_for(n, options) for word, n in Counter(r.text for r in ordered).items()}

    def analyse(rate: int) -> tuple[list[_Group], list[int], list[str]]:
        front_end = front_end_at(rate)
        augment = augmentation_for(ordered if any(copies.values()) else [], front_end.rate, options)

        def work(group: Sequence[Recording]) -> _Group:
            return _analyse(group, front_end, augment, copies[group[0].text])

        done = list(workers.spread(work, groups, "Listening"))
        return done, [g.lowest_rate for g in done], [fault for g in done for fault in g.problems]

    rate, analysed = at_lowest_rate(ordered[0], analyse)
    taught = {}
    for word, own in groupby(zip(groups, analysed, strict=True), lambda pair: pair[0][0].text):
        takes, *altered = map(Takes.joined, zip(*(group.analysed for _, group in own), strict=True))
        taught[word] = Taught(by_word[word], takes, altered)
    return front_end_at(rate), taught


def _analyse(
    recordings: Sequence[Recording], front_end: Analyser, augment: Augmentation, copies: int
) -> _Group:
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
        return _Group([], 0, problems)

    def altered(clip: Clip, copy: int) -> Clip:
        return augment(clip, np.random.default_rng([zlib.crc32(clip.samples.data), copy]))

    rounds = [clips, *([altered(clip, copy) for clip in clips] for copy in range(copies))]
    return _Group([Takes.of(own, front_end) for own in rounds], min(rates), [])
