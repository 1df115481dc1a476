"""Sentences laid against their transcripts: what every step of training from them works on.

Each step is a function of one shard, whose small results add up. So frames stay where they are.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain
from operator import add
from typing import NamedTuple, Protocol, cast

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Accumulator, Emissions, Gaussians
from kanosa.features import FeatureExtractor
from kanosa.features.splicing import projected
from kanosa.hmm import em
from kanosa.hmm.alignment import widening_beams
from kanosa.hmm.initial import Assigned, flat_from, moments_of
from kanosa.hmm.transitions import Transitions
from kanosa.language.network import transcript
from kanosa.model.compiling import Compiled, compile_networks
from kanosa.model.inventory import Inventory
from kanosa.model.model import Model
from kanosa.training.cache import new_token, remembered
from kanosa.training.shards import Shard, Summary, Utterance, sharded
from kanosa.workers import Outcome, Workers, chunks

BEAM = 250.0
_MOST_TASKS = 200  # Each sends statistics back in every pass, and one computer adds them up.


class Labels(Protocol):
    """A way to give frames their states."""

    @property
    def token(self) -> str:
        """A name under which workers may keep what it gave."""

    def of(self, shard: Shard) -> tuple[Array, Integers]:
        """Which utterances have states, and those of all their frames."""


class Graphs(NamedTuple):
    inventory: Inventory
    transitions: Transitions
    token: str

    def of(self, shard: Shard) -> Compiled:
        def compiled() -> Compiled:
            networks = [transcript(utterance.words) for utterance in shard.utterances]
            return compile_networks(networks, self.inventory, self.transitions)

        return remembered((shard.key, self.token), compiled)


def gaussians_of(model: Model) -> Gaussians:
    return cast(Gaussians, model.acoustic.emissions)


def with_gaussians(model: Model, emissions: Gaussians, occupancy: Floats | None = None) -> Model:
    occupancy = model.acoustic.occupancy if occupancy is None else occupancy
    return model.with_acoustic(emissions=emissions, occupancy=occupancy.astype(np.float32))


def frames_of(shard: Shard, transform: Floats | None) -> Ragged:
    if transform is None:
        return shard.frames()
    return remembered(
        (shard.key, transform.tobytes()), lambda: projected(shard.frames(), transform)
    )


def labelled(frames: Ragged, has_states: Array) -> Ragged:
    return frames if has_states.all() else frames.picked(np.flatnonzero(has_states))


def assigned(shard: Shard, transform: Floats | None, labels: Labels) -> Assigned:
    has_states, owners = remembered((shard.key, labels.token), partial(labels.of, shard))
    return Assigned(labelled(frames_of(shard, transform), has_states).values, owners)


class Course:
    def __init__(
        self, utterances: Sequence[Utterance], front_end: FeatureExtractor, workers: Workers
    ) -> None:
        self.utterances, self.front_end, self.workers = utterances, front_end, workers
        self.shards, self._graphs = sharded(utterances, front_end), cast(Graphs | None, None)
        self._tasks = chunks(self.shards, math.ceil(len(self.shards) / _MOST_TASKS))
        self.frame_count = 0
        summaries = zip(*self.each(Shard.summary, "Reading"), strict=True)
        self.summary = Summary(
            *([value for own in column for value in own] for column in summaries)
        )
        self.frame_count = sum(self.summary.frames)

    def each(self, work: Callable[[Shard], Outcome], stage: str = "") -> Iterator[Outcome]:
        return chain.from_iterable(self._by_task(lambda task: list(map(work, task)), stage))

    def summed(self, work: Callable[[Shard], Accumulator], shape: tuple[int, int]) -> Floats:
        return Accumulator.total(
            self._by_task(lambda task: reduce(add, map(work, task))), shape
        ).sums

    def _by_task(
        self, work: Callable[[Sequence[Shard]], Outcome], stage: str = ""
    ) -> Iterator[Outcome]:
        return self.workers.spread(work, self._tasks, stage)

    def graphs(self, model: Model) -> Graphs:
        if not self._graphs or self._graphs.inventory is not model.inventory:
            self._graphs = Graphs(model.inventory, model.acoustic.transitions, new_token())
        return self._graphs

    def flat(self, transform: Floats | None, states: int, floor_share: float) -> Gaussians:
        moments = self.each(lambda shard: moments_of(frames_of(shard, transform).values[::7]))
        return flat_from(np.sum(list(moments), axis=0), states, floor_share)

    def baum_welch(self, model: Model, passes: int = 1) -> Model:
        transform, graphs = model.acoustic.transform, self.graphs(model)

        def one_pass(parameters: em.Parameters[Emissions]) -> Iterator[Accumulator]:
            work = partial(_all_paths, parameters, transform, graphs)
            return self._by_task(lambda task: reduce(add, map(work, task)))

        for parameters, statistics in em.reestimate(model.acoustic.parameters, one_pass, passes):
            occupancy = gaussians_of(model).occupancy(statistics.sums).astype(np.float32)
            model = model.with_acoustic(**vars(parameters), occupancy=occupancy)
        return model

    def fitted(self, model: Model, labels: Labels, rounds: int = 1) -> Model:
        """Far quicker than Baum-Welch, as the frames stay with their states."""
        for _ in range(rounds):
            model = self.refitted(
                model, partial(assigned, transform=model.acoustic.transform, labels=labels)
            )
        return model

    def refitted(self, model: Model, piece_of: Callable[[Shard], Assigned]) -> Model:
        emissions = gaussians_of(model)
        statistics = self.summed(
            lambda shard: piece_of(shard).sums(emissions), emissions.statistics_shape
        )
        return with_gaussians(model, emissions.updated(statistics), emissions.occupancy(statistics))


def _all_paths(
    parameters: em.Parameters[em.Kind], transform: Floats | None, graphs: Graphs, shard: Shard
) -> Accumulator:
    frames = (Ragged.of([own]) for own in frames_of(shard, transform))
    batches = list(map(em.Batch, graphs.of(shard).graphs, frames))
    return em.EStep(beams=widening_beams(BEAM)).accumulate(parameters, batches)
