"""One left-to-right unit a word, with a silence that may come before and after it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple, Self

import numpy as np

from kanosa.arrays import Array, Floats, Integers, offsets_of, positions
from kanosa.emissions import Accumulator, Gaussians
from kanosa.hmm import em
from kanosa.hmm.graph import Graph
from kanosa.hmm.initial import Assigned, Kind, flat_from
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE, one_word_of
from kanosa.model.compiling import compile_networks
from kanosa.model.inventory import Inventory, Unit
from kanosa.training.cache import new_token
from kanosa.training.takes import Frames, Handful, Takes
from kanosa.training.teaching import Taught, Teaching
from kanosa.workers import Outcome

SILENCE_STATE = 0
VARIANCE_FLOOR = 0.25
"""As a share of all frames' variance. It is high because a few takes show too little variety."""

_LEAST_STATES, _MOST_STATES = 4, 28
_TRANSITION_FLOOR, _SUPPLE_FLOOR = 1e-3, 0.05
_SKIPPABLE_SILENCE = np.array([[0, 0.5, 0.5], [0, 0.5, 0.5], [0, 0, 0]])
STARTING_PASSES = {"segmental": 3, "flat": 6}


def states_for(word: Taught, frames_a_state: float) -> int:
    return int(np.clip(round(word.usual_length / frames_a_state), _LEAST_STATES, _MOST_STATES))


def inventory_for(sizes: Mapping[str, int]) -> Inventory:
    """Silence, and then each word with so many states."""
    units, firsts = {SILENCE: Unit((SILENCE_STATE,), 0)}, 1 + offsets_of(list(sizes.values()))
    for index, word in enumerate(sizes):
        units[word] = Unit(tuple(range(firsts[index], firsts[index + 1])), index + 1)
    return Inventory(units, {word: (Pronunciation((word,)),) for word in units})


class Drill(NamedTuple):
    """A handful of takes, laid against the unit that they are to train."""

    handful: Handful
    batch: em.Batch
    speech: Floats
    states: range


Owners = Callable[[Drill], Integers]
"""A state for each frame."""
Change = Callable[[Handful, Takes], Takes]


def first_guess(drill: Drill) -> Integers:
    """Silence outside the endpoints, and even runs inside."""
    lengths, states = drill.batch.sequences.lengths, drill.states
    start, end = (drill.speech * lengths[:, None]).repeat(lengths, axis=0).T
    through = (positions(lengths) + 0.5 - start) / (end - start)
    inside = (through >= 0) & (through < 1)
    return np.where(inside, states[0] + (through * len(states)).astype(int), SILENCE_STATE)


def aligned_by(parameters: em.Parameters[Kind]) -> Owners:
    return lambda drill: em.VITERBI.occupancy(parameters, drill.batch).posteriors.states


class _Part(NamedTuple):
    handful: Handful
    graph: Graph
    states: range


class _Drills(NamedTuple):
    """All that a worker needs to turn a part into a drill."""

    frames: Frames
    changes: tuple[Change, ...]
    token: str

    def of(self, part: _Part) -> Drill:
        handful, graph, states = part

        def changed() -> Takes:
            frames, speech = self.frames.with_copies(handful)
            takes = Takes(frames.stretched_to(len(states)), speech)  # None may be too short.
            return reduce(lambda own, change: change(handful, own), self.changes, takes)

        name = self.token, handful.word, handful.number
        frames, speech = self.frames.holder.kept(name, changed) if self.changes else changed()
        return Drill(handful, em.Batch(graph, frames), speech, states)


@dataclass(frozen=True, eq=False)
class Lesson:
    """Every step of training is a function of drills, whose small results add up."""

    teaching: Teaching
    inventory: Inventory
    transitions: Transitions
    """As they are before training."""
    _tasks: Sequence[Sequence[_Part]]
    _drills: _Drills
    given_start: em.Parameters[Gaussians] | None = None

    @classmethod
    def of(cls, teaching: Teaching, sizes: Mapping[str, int], supple: bool = False) -> Self:
        """A `supple` word may skip a state, and learns no firm habits of length."""
        inventory = inventory_for(sizes)
        matrices = [_SKIPPABLE_SILENCE, *(left_to_right(size, supple) for size in sizes.values())]
        transitions = Transitions.of(matrices, _SUPPLE_FLOOR if supple else _TRANSITION_FLOOR)
        compiled = compile_networks([one_word_of([w]) for w in sizes], inventory, transitions)
        graphs = dict(zip(sizes, compiled.graphs, strict=True))

        def part(handful: Handful) -> _Part:
            states = inventory.units[handful.word].states
            return _Part(handful, graphs[handful.word], range(states[0], states[-1] + 1))

        tasks = [list(map(part, task)) for task in teaching.tasks]
        return cls(teaching, inventory, transitions, tasks, _Drills(teaching.frames, (), ""))

    @property
    def state_count(self) -> int:
        return sum(self.transitions.sizes)

    def changed(self, change: Change) -> Self:
        frames, changes, _ = self._drills
        return replace(self, _drills=_Drills(frames, (*changes, change), new_token()))

    def each(self, work: Callable[[list[Drill]], Outcome]) -> Iterator[Outcome]:
        """For each task."""
        drill, workers = self._drills.of, self.teaching.workers
        return workers.spread(lambda task: work(list(map(drill, task))), self._tasks)

    def statistics(
        self, emissions: Kind, owners: Owners, convert: Callable[[Array], Array] = np.asarray
    ) -> Floats:
        def sums(drills: list[Drill]) -> Accumulator:
            frames = convert(np.concatenate([drill.batch.sequences.values for drill in drills]))
            return Assigned(frames, np.concatenate(list(map(owners, drills)))).sums(emissions)

        return Accumulator.total(self.each(sums), emissions.statistics_shape).sums

    def guessed(self, emissions: Kind) -> Kind:
        return emissions.updated(self.statistics(emissions, first_guess))

    def one_pass(self, method: em.EStep = em.BAUM_WELCH) -> em.Pass:
        return lambda parameters: self.each(partial(_gathered, parameters, method))

    def train(
        self,
        parameters: em.Parameters[Kind],
        passes: int,
        stage: str,
        method: em.EStep = em.BAUM_WELCH,
    ) -> tuple[em.Parameters[Kind], Accumulator]:
        for done, step in enumerate(em.reestimate(parameters, self.one_pass(method), passes), 1):
            self.teaching.workers.progress(stage, done, passes)
            latest = step
        return latest

    def flat(self) -> Gaussians:
        return flat_from(self.teaching.moments, self.state_count, VARIANCE_FLOOR)

    def start(self, init: str, pause_gaussians: int = 1) -> em.Parameters[Gaussians]:
        """One Gaussian a state: as given, or by segmental k-means, or from a flat start."""
        if self.given_start:
            return self.given_start
        emissions, method = self.flat(), em.BAUM_WELCH
        if init == "segmental":
            emissions, method = self.guessed(emissions), em.VITERBI
            # One Gaussian for both quiet and noisy pauses would lose the noisy ones to the words.
            sizes = np.append(pause_gaussians, emissions.sizes[1:])
            while emissions.sizes[SILENCE_STATE] < pause_gaussians:
                emissions = self.guessed(self.guessed(emissions.split(sizes)))
        parameters = em.Parameters(self.transitions, emissions)
        return self.train(parameters, STARTING_PASSES[init], "Finding the states", method)[0]


def _gathered(
    parameters: em.Parameters[Kind], method: em.EStep, drills: list[Drill]
) -> Accumulator:
    return method.accumulate(parameters, [drill.batch for drill in drills])
