"""The dataset of every recipe, and the one way in which work on it is spread over workers.

Each step of training is a function of a shard or a task, whose small results add up. So frames stay
with the worker that made them, be it a thread or a computer of a cluster.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import chain
from operator import add
from typing import NamedTuple, Self

import numpy as np

from kanosa.arrays import Floats
from kanosa.audio.clips import working_rate
from kanosa.corpus import Recording
from kanosa.emissions import Accumulator
from kanosa.errors import KanosaError, refuse_all
from kanosa.features import FeatureExtractor
from kanosa.notices import MOST_SHOWN, warn
from kanosa.training.extraction import UnreadableError
from kanosa.training.feature_store import FeatureStore, ShardSummary
from kanosa.training.shards import Shard, Task, TrainingUtterance
from kanosa.workers import Workers, chunks

_MOST_RESULTS = 200  # In a pass. Each is sent back, and one computer adds them all up.
_log = logging.getLogger(__name__)


class WordSummary(NamedTuple):
    """What a dataset of isolated takes holds of one word."""

    takes: int
    usual_length: float
    """The median length of the speech in them, in frames."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A corpus of isolated takes or of sentences, in shards.

    On a cluster, all that a piece of work refers to is sent with it. So work may refer to the
    `features`, but not to the dataset.
    """

    tasks: Sequence[Task]
    features: FeatureStore
    workers: Workers
    summaries: Mapping[str, ShardSummary]
    """The summary of each shard, by its key."""

    @classmethod
    def read(
        cls,
        tasks: Sequence[Task],
        store_at: Callable[[int], FeatureStore],
        workers: Workers,
        stage: str,
    ) -> Self:
        """Extract all features, in the band that all recordings share. `store_at` takes that rate.

        It raises a KanosaError that lists every recording that cannot be used.
        """
        rate = 8_000
        with suppress(KanosaError):  # Reported below, with any others.
            rate = working_rate(next(tasks[0][0].recordings[0].blocks()).rate)
        dataset = cls(tasks, store_at(rate), workers, {})._summarised(stage)
        if (lowest := working_rate(min(rate for _, rate in dataset.rates))) < rate:
            dataset = cls(tasks, store_at(lowest), workers, {})._summarised(stage)
        highest = working_rate(max(rate for _, rate in dataset.rates))
        if highest > lowest and dataset.front_end.rate < store_at(highest).front_end.rate:
            heading = (
                f"The whole model will hear only {dataset.front_end.rate:,} Hz audio, because of "
                "these. If they are few, record them again or leave them out"
            )
            names = (f"{each.name} ({own:,} Hz)" for each, own in dataset.rates if own < highest)
            warn(_log, heading, names, MOST_SHOWN)
        return dataset

    def _summarised(self, stage: str) -> Self:
        outcomes = self.map(partial(_summary_or_problems, self.features), stage)
        summaries, problems = {}, []
        for shard, outcome in zip(self.shards, outcomes, strict=True):
            if isinstance(outcome, ShardSummary):
                summaries[shard.key] = outcome
            else:
                problems += outcome
        refuse_all(problems, "recordings cannot be used")
        return replace(self, summaries=summaries)

    @property
    def rates(self) -> list[tuple[Recording, int]]:
        """Each recording, with the rate at which it was recorded."""
        return [
            pair
            for shard in self.shards
            for pair in zip(shard.recordings, self.summaries[shard.key].rates, strict=True)
        ]

    @property
    def front_end(self) -> FeatureExtractor:
        """The front end that makes the frames."""
        return self.features.front_end

    @property
    def shards(self) -> list[Shard]:
        """All the shards, in order."""
        return list(chain.from_iterable(self.tasks))

    @property
    def utterances(self) -> list[TrainingUtterance]:
        """All the utterances, in order."""
        return [utterance for shard in self.shards for utterance in shard.utterances]

    @cached_property
    def frame_count(self) -> int:
        """The number of frames, with those of altered copies."""
        return sum(int(self.summaries[shard.key].lengths.sum()) for shard in self.shards)

    @property
    def speech_lengths(self) -> Floats:
        """For each utterance, how many frames its speech lasts."""
        return np.concatenate([self.summaries[shard.key].speech_lengths for shard in self.shards])

    @property
    def moments(self) -> Floats:
        """The `moments_of` a sample of the front end's frames."""
        return np.asarray(np.sum([self.summaries[s.key].moments for s in self.shards], axis=0))

    @cached_property
    def words(self) -> dict[str, WordSummary]:
        """The words that have isolated takes, in order. A dataset of sentences has none."""
        lengths = defaultdict[str, list[float]](list)
        for shard in self.shards:
            if shard.word is not None:
                lengths[shard.word] += self.summaries[shard.key].speech_lengths.tolist()
        return {word: WordSummary(len(own), float(np.median(own))) for word, own in lengths.items()}

    def only(self, words: Collection[str]) -> Self:
        """Return the dataset of these words' isolated takes alone."""
        tasks = ([shard for shard in task if shard.word in words] for task in self.tasks)
        return replace(self, tasks=[task for task in tasks if task])

    def map[Outcome](self, work: Callable[[Shard], Outcome], stage: str = "") -> Iterator[Outcome]:
        """Yield the outcome for each shard, in order. With a `stage`, progress is reported."""

        def for_each(tasks: Sequence[Task]) -> list[Outcome]:
            return [work(shard) for task in tasks for shard in task]

        return chain.from_iterable(self._spread(for_each, stage))

    def map_words[Outcome](
        self, work: Callable[[Shard], Outcome], stage: str = ""
    ) -> dict[str, Outcome]:
        """Return the outcome for the first shard of each of the `words`."""
        # Emptied tasks are kept, so that the others go to the workers that have their frames.
        firsts = [[shard for shard in task if shard.number == 0] for task in self.tasks]
        return dict(zip(self.words, replace(self, tasks=firsts).map(work, stage), strict=True))

    def accumulators(self, work: Callable[[Task], Accumulator]) -> Iterator[Accumulator]:
        """Yield accumulators that add up to those of all the tasks."""
        return self._spread(lambda tasks: reduce(add, map(work, tasks)))

    def accumulate(self, work: Callable[[Shard], Accumulator], shape: tuple[int, int]) -> Floats:
        """Return the table of statistics that the accumulators of all the shards add up to."""
        parts = self.accumulators(lambda task: reduce(add, map(work, task)))
        return Accumulator.total(parts, shape).sums

    def _spread[Outcome](
        self, work: Callable[[Sequence[Task]], Outcome], stage: str = ""
    ) -> Iterator[Outcome]:
        tasks_a_result = max(math.ceil(len(self.tasks) / _MOST_RESULTS), 1)
        return self.workers.spread(work, chunks(self.tasks, tasks_a_result), stage)


def _summary_or_problems(features: FeatureStore, shard: Shard) -> ShardSummary | list[str]:
    try:
        return features.summary(shard)
    except UnreadableError as error:
        return error.problems
