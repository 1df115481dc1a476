"""Sentences laid against their transcripts: what every step of training from them works on.

Each step is a function of one shard, whose small results add up. So frames stay where they are.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol, cast

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Gaussians, Posteriors, Sums
from kanosa.features import Analyser
from kanosa.features.splicing import projected
from kanosa.hmm import em
from kanosa.hmm.initial import Assigned, flat_gaussians
from kanosa.hmm.transitions import Transitions
from kanosa.language.network import transcript
from kanosa.memory import give_back_freed_memory
from kanosa.model.compiling import Compiled, compile_networks
from kanosa.model.inventory import Inventory
from kanosa.model.model import Model
from kanosa.search.tracing import widening
from kanosa.training.cache import remembered
from kanosa.training.shards import Shard, Summary, Utterance, sharded
from kanosa.workers import Outcome, Workers

BEAM = 250.0
_MANY_FRAMES = 1_000_000


class Labels(Protocol):
    """A way to give frames their states."""

    @property
    def token(self) -> str:
        """A name under which workers may keep what it gave."""

    def of(self, shard: Shard) -> tuple[Array, Integers]:
        """Which utterances have states, and those of all their frames."""


def new_token() -> str:
    return uuid.uuid4().hex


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
    return cast(Gaussians, model.parameters.emissions)


def with_gaussians(model: Model, emissions: Gaussians, occupancy: Floats | None = None) -> Model:
    parameters = em.Parameters(model.parameters.transitions, emissions)
    occupancy = model.occupancy if occupancy is None else occupancy
    return replace(model, parameters=parameters, occupancy=occupancy.astype(np.float32))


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
        self, utterances: Sequence[Utterance], front_end: Analyser, workers: Workers
    ) -> None:
        self.utterances, self.front_end, self.workers = utterances, front_end, workers
        self.shards, self._graphs = sharded(utterances, front_end), cast(Graphs | None, None)
        summaries = zip(*workers.spread(Shard.summary, self.shards, "Reading"), strict=True)
        self.summary = Summary(
            *([value for own in column for value in own] for column in summaries)
        )
        self.frame_count = sum(self.summary.frames)

    def each(self, work: Callable[[Shard], Outcome]) -> Iterator[Outcome]:
        if self.frame_count > _MANY_FRAMES:
            give_back_freed_memory()
        return self.workers.spread(work, self.shards)

    def summed(self, work: Callable[[Shard], Sums], shape: tuple[int, int]) -> Floats:
        table = np.zeros(shape)
        for sums in self.each(work):
            sums.add_to(table)
        return table

    def graphs(self, model: Model) -> Graphs:
        if not self._graphs or self._graphs.inventory is not model.inventory:
            self._graphs = Graphs(model.inventory, model.parameters.transitions, new_token())
        return self._graphs

    def flat(self, transform: Floats | None, states: int, floor_share: float) -> Gaussians:
        def moments(shard: Shard) -> Floats:
            frames = frames_of(shard, transform).values[::7].astype(float)
            return np.stack(
                [
                    np.full(frames.shape[1], len(frames)),
                    frames.sum(axis=0),
                    np.square(frames).sum(axis=0),
                ]
            )

        count, total, squares = np.sum(list(self.each(moments)), axis=0)
        mean, spread = total / count, np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        return flat_gaussians(
            np.array([mean - spread, mean + spread], np.float32), states, floor_share
        )

    def baum_welch(self, model: Model, passes: int = 1) -> Model:
        for _ in range(passes):
            work = partial(_all_paths, model.parameters, model.transform, self.graphs(model))
            statistics = em.summed(model.parameters, self.each(work))
            occupancy = gaussians_of(model).occupancy(statistics.emissions).astype(np.float32)
            model = replace(
                model, parameters=model.parameters.updated(statistics), occupancy=occupancy
            )
        return model

    def fitted(self, model: Model, labels: Labels, rounds: int = 1) -> Model:
        """Far quicker than Baum-Welch, as the frames stay with their states."""
        for _ in range(rounds):
            model = self.refitted(
                model, partial(assigned, transform=model.transform, labels=labels)
            )
        return model

    def refitted(self, model: Model, piece_of: Callable[[Shard], Assigned]) -> Model:
        emissions = gaussians_of(model)

        def collect(shard: Shard) -> Sums:
            frames, owners = piece_of(shard)
            return emissions.collect(frames, Posteriors.certain(owners))

        statistics = self.summed(collect, emissions.statistics_shape)
        return with_gaussians(model, emissions.updated(statistics), emissions.occupancy(statistics))


def _all_paths(
    parameters: em.Parameters[em.Kind], transform: Floats | None, graphs: Graphs, shard: Shard
) -> em.Share:
    frames = (Ragged.of([own]) for own in frames_of(shard, transform))
    batches = list(map(em.Batch, graphs.of(shard).graphs, frames))
    return em.gather(parameters, batches, em.Method(em.all_paths, widening(BEAM)))
