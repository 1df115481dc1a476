"""Sentences laid against their transcripts: what every step of training from them works on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged
from kanosa.corpus import Recording
from kanosa.emissions import Gaussians
from kanosa.features.speech import Speech
from kanosa.features.splicing import projected, spliced
from kanosa.hmm import em
from kanosa.hmm.initial import Assigned, statistics_of
from kanosa.language.network import transcript
from kanosa.model.compiling import Compiled, Layout
from kanosa.model.inventory import Inventory
from kanosa.model.model import Model
from kanosa.search.tracing import Trace, trace, widening
from kanosa.training.discriminant import grouped
from kanosa.workers import Outcome, Workers

_BEAM = 250.0
_SAMPLE_FRAMES = 500_000


class Utterance(NamedTuple):
    recording: Recording
    words: Sequence[str]
    speech: Speech


class Traced(NamedTuple):
    """For each utterance, its best path, or None."""

    traces: list[Trace | None]
    layout: Layout
    marks: Sequence[object]

    def owners(self) -> list[Integers | None]:
        """The state of each frame."""
        return [path.states.repeat(path.durations) if path else None for path in self.traces]


def gaussians_of(model: Model) -> Gaussians:
    return cast(Gaussians, model.parameters.emissions)


def with_gaussians(model: Model, emissions: Gaussians, occupancy: Floats | None = None) -> Model:
    parameters = em.Parameters(model.parameters.transitions, emissions)
    occupancy = model.occupancy if occupancy is None else occupancy
    return replace(model, parameters=parameters, occupancy=occupancy.astype(np.float32))


class Course:
    def __init__(self, utterances: Sequence[Utterance], workers: Workers) -> None:
        self.utterances, self.workers = utterances, workers
        self._networks = [transcript(utterance.words) for utterance in utterances]
        self._tasks = em.tasks_of([len(utterance.speech.frames) for utterance in utterances])
        self._compiled: tuple[Inventory, Compiled] | None = None
        self._transformed: tuple[Floats, list[Floats]] | None = None

    def compiled(self, model: Model) -> Compiled:
        if not self._compiled or self._compiled[0] is not model.inventory:
            self._compiled = None  # Freed before the next is made.
            self._compiled = model.inventory, model.compile(self._networks)
        return self._compiled[1]

    def frames(self, transform: Floats | None) -> list[Floats]:
        if transform is None:
            return [utterance.speech.frames for utterance in self.utterances]
        if not self._transformed or self._transformed[0] is not transform:
            self._transformed, plain = None, self.frames(None)
            tasks = self.workers.map(
                lambda run: projected(Ragged.of(plain[run]), transform), self._tasks
            )
            self._transformed = transform, list(chain.from_iterable(tasks))
        return self._transformed[1]

    def by_state(self, owners: Sequence[Integers | None], width: int) -> Iterator[Floats]:
        """The front end's frames of each state, or an even sample, each amid its neighbours."""
        known = [
            pair for pair in zip(self.frames(None), owners, strict=True) if pair[1] is not None
        ]
        frames, states = (Ragged.of(column) for column in zip(*known, strict=True))
        stride = 1 + len(states.values) // _SAMPLE_FRAMES
        for rows in grouped(states.values[::stride]):
            yield spliced(frames, rows * stride, width)

    def _each(self, work: Callable[[int], Outcome]) -> list[Outcome]:
        indices = range(len(self.utterances))
        done = self.workers.map(lambda task: list(map(work, indices[task])), self._tasks)
        return list(chain.from_iterable(done))

    def baum_welch(self, model: Model, passes: int = 1) -> Model:
        frames = (Ragged.of([own]) for own in self.frames(model.transform))
        batches = list(map(em.Batch, self.compiled(model).graphs, frames))
        method = em.Method(em.all_paths, widening(_BEAM))
        *_, (parameters, statistics) = em.reestimate(
            model.parameters, batches, self.workers, passes, method=method
        )
        occupancy = gaussians_of(model).occupancy(statistics.emissions)
        return replace(model, parameters=parameters, occupancy=occupancy.astype(np.float32))

    def traced(self, model: Model) -> Traced:
        (graphs, marks, layout), frames = self.compiled(model), self.frames(model.transform)
        transitions, emissions = model.parameters.transitions, model.parameters.emissions

        def traced_one(index: int) -> Trace | None:
            return trace(graphs[index].weighted_by(transitions), emissions, frames[index], _BEAM)

        return Traced(self._each(traced_one), layout, marks)

    def assigned(
        self, transform: Floats | None, owners: Sequence[Integers | None]
    ) -> list[Assigned]:
        """Frames with their states, in pieces for the threads."""
        pairs = list(zip(self.frames(transform), owners, strict=True))
        pieces = ([pair for pair in pairs[task] if pair[1] is not None] for task in self._tasks)
        return [Assigned(*map(np.concatenate, zip(*own, strict=True))) for own in pieces if own]

    def fitted(self, model: Model, pieces: Sequence[Assigned], rounds: int = 1) -> Model:
        """Far quicker than Baum-Welch, as the frames stay with their states."""
        for _ in range(rounds):
            emissions = gaussians_of(model)
            statistics = statistics_of(emissions, pieces, self.workers)
            model = with_gaussians(
                model, emissions.updated(statistics), emissions.occupancy(statistics)
            )
        return model
