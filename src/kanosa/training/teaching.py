"""A corpus of single words, in tasks that any worker can do. Frames stay where they are made."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple, Self

import numpy as np

from kanosa.arrays import Floats, runs_within
from kanosa.corpus import Recording
from kanosa.corpus.analysis import at_lowest_rate
from kanosa.features import FeatureExtractor
from kanosa.hmm.initial import moments_of
from kanosa.training.altering import Noises, copies_for
from kanosa.training.cache import UnreadableError
from kanosa.training.options import TrainingOptions
from kanosa.training.takes import Frames, Handful
from kanosa.workers import Outcome, Workers

_HANDFUL, _ENCODED_HANDFUL = 128, 8
_TASKS, _MOST_HANDFULS_A_TASK = 48, 8
_SAMPLE_FRAMES = 1_000  # Of a handful: plenty for a mean and a variance.


class Taught(NamedTuple):
    """One word."""

    takes: int
    usual_length: float
    """Of the speech, in frames."""
    frames: int
    """With those of the copies."""
    moments: Floats


@dataclass(frozen=True, eq=False)
class Teaching:
    frames: Frames
    tasks: Sequence[Sequence[Handful]]
    words: Mapping[str, Taught]
    workers: Workers

    @property
    def front_end(self) -> FeatureExtractor:
        return self.frames.front_end

    @property
    def handfuls(self) -> Iterator[Handful]:
        return chain.from_iterable(self.tasks)

    @property
    def moments(self) -> Floats:
        return np.asarray(np.sum([own.moments for own in self.words.values()], axis=0))

    def only(self, words: Collection[str]) -> Self:
        kept = {word: own for word, own in self.words.items() if word in words}
        tasks = ([each for each in task if each.word in kept] for task in self.tasks)
        return replace(self, tasks=list(filter(None, tasks)), words=kept)

    def each(self, work: Callable[[Frames, Handful], Outcome], stage: str = "") -> list[Outcome]:
        """In the order of `handfuls`."""
        task = partial(_for_each, partial(work, self.frames))
        return list(chain.from_iterable(self.workers.spread(task, self.tasks, stage)))

    def each_word(
        self, work: Callable[[Frames, Handful], Outcome], stage: str = ""
    ) -> dict[str, Outcome]:
        """On its first handful."""
        firsts = [[each for each in task if not each.number] for task in self.tasks]
        return dict(zip(self.words, replace(self, tasks=firsts).each(work, stage), strict=True))


def _for_each(work: Callable[[Handful], Outcome], task: Sequence[Handful]) -> list[Outcome]:
    return list(map(work, task))


class _Summary(NamedTuple):
    lengths: Floats
    frames: int
    moments: Floats
    lowest_rate: int


def read_takes(
    recordings: Sequence[Recording],
    front_end_at: Callable[[int], FeatureExtractor],
    options: TrainingOptions,
    workers: Workers,
) -> Teaching:
    # Sorted, so that the order of a manifest's rows cannot change the model.
    ordered = sorted(recordings, key=lambda r: (r.text, str(r.audio), r.start))
    tasks = _tasks(ordered, options)
    has_copies = any(handful.copies for task in tasks for handful in task)
    noises = Noises.of(ordered if has_copies else [], options)

    def analyse(rate: int) -> tuple[Teaching, list[int], list[str]]:
        teaching = Teaching(Frames(front_end_at(rate), noises), tasks, {}, workers)
        by_word, problems = defaultdict[str, list[_Summary]](list), []
        found = teaching.each(_summary, "Listening")
        for handful, summary in zip(teaching.handfuls, found, strict=True):
            if isinstance(summary, _Summary):
                by_word[handful.word].append(summary)
            else:
                problems += summary
        words = {word: _taught(own) for word, own in by_word.items()}
        rates = [summary.lowest_rate for own in by_word.values() for summary in own]
        return replace(teaching, words=words), rates, problems

    return at_lowest_rate(ordered[0], analyse)


def _tasks(ordered: Sequence[Recording], options: TrainingOptions) -> list[list[Handful]]:
    """By the corpus alone, so that the number of workers changes no sum."""
    size, handfuls = _ENCODED_HANDFUL if options.method == "encoder" else _HANDFUL, []
    for word, group in groupby(ordered, lambda recording: recording.text):
        own = list(group)
        count, copies = math.ceil(len(own) / size), copies_for(len(own), options)
        handfuls += [Handful(word, n, own[n::count], copies) for n in range(count)]
    budget = min(max(len(ordered) // _TASKS, size), _MOST_HANDFULS_A_TASK * size)
    return [handfuls[run] for run in runs_within((len(h.recordings) for h in handfuls), budget)]


def _summary(frames: Frames, handful: Handful) -> _Summary | list[str]:
    """Or else what is wrong with its recordings."""
    try:
        values = frames.with_copies(handful).frames.values
    except UnreadableError as error:
        return error.problems
    moments = moments_of(values[:: 1 + len(values) // _SAMPLE_FRAMES])
    lengths = frames.originals(handful).spoken_lengths
    return _Summary(lengths, len(values), moments, frames.lowest_rate(handful))


def _taught(summaries: Sequence[_Summary]) -> Taught:
    lengths, frames, moments, _ = zip(*summaries, strict=True)
    spoken = np.concatenate(lengths)
    return Taught(len(spoken), float(np.median(spoken)), sum(frames), np.sum(moments, axis=0))
