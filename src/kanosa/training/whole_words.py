"""One left-to-right unit a word, with a silence that may come before and after it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from kanosa.arrays import Array, Integers, offsets_of, positions
from kanosa.emissions import Gaussians
from kanosa.emissions.editing import Editable
from kanosa.hmm import em
from kanosa.hmm.initial import Assigned, Kind, fitted_to, flat_gaussians
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE, one_word_of
from kanosa.model.compiling import compile_networks
from kanosa.model.inventory import Inventory, Unit
from kanosa.model.model import Model
from kanosa.training.takes import Takes
from kanosa.workers import Workers

SILENCE_STATE = 0
VARIANCE_FLOOR = 0.25
"""As a share of all frames' variance. It is high because a few takes show too little variety."""

_LEAST_STATES, _MOST_STATES = 4, 28
_SAMPLE_FRAMES = 20_000  # Plenty for a mean and a variance.
_TRANSITION_FLOOR, _SUPPLE_FLOOR = 1e-3, 0.05
_SKIPPABLE_SILENCE = np.array([[0, 0.5, 0.5], [0, 0.5, 0.5], [0, 0, 0]])
STARTING_PASSES = {"segmental": 3, "flat": 6}


def states_for(takes: Takes, frames_a_state: float) -> int:
    return int(np.clip(round(takes.usual_length / frames_a_state), _LEAST_STATES, _MOST_STATES))


def inventory_for(sizes: Mapping[str, int]) -> Inventory:
    """Silence, and then each word with so many states."""
    units, firsts = {SILENCE: Unit((SILENCE_STATE,), 0)}, 1 + offsets_of(list(sizes.values()))
    for index, word in enumerate(sizes):
        units[word] = Unit(tuple(range(firsts[index], firsts[index + 1])), index + 1)
    return Inventory(units, {word: (Pronunciation((word,)),) for word in units})


def emissions_of(model: Model) -> Editable:
    return cast(Editable, model.parameters.emissions)


@dataclass(frozen=True, eq=False)
class Lesson:
    """Takes laid against the units that they are to train."""

    inventory: Inventory
    transitions: Transitions
    """As they are before training."""
    batches: list[em.Batch]
    first_guess: list[Integers]
    """For each batch, its frames' states: silence outside the endpoints, and even runs inside."""
    workers: Workers
    given_start: em.Parameters[Gaussians] | None = None

    @classmethod
    def of(
        cls,
        takes: Mapping[str, Takes],
        sizes: Mapping[str, int],
        workers: Workers,
        supple: bool = False,
    ) -> Self:
        """A `supple` word may skip a state, and learns no firm habits of length."""
        inventory = inventory_for(sizes)
        matrices = [_SKIPPABLE_SILENCE, *(left_to_right(size, supple) for size in sizes.values())]
        transitions = Transitions.of(matrices, _SUPPLE_FLOOR if supple else _TRANSITION_FLOOR)

        networks = [one_word_of([word]) for word in takes]
        graphs, batches, guesses = compile_networks(networks, inventory, transitions).graphs, [], []
        for graph, (word, (frames, speech)) in zip(graphs, takes.items(), strict=True):
            frames = frames.stretched_to(sizes[word])  # No take may be too short for its states.
            guess = frames.with_values(
                _even_runs(Takes(frames, speech), inventory.units[word].states)
            )
            batches += [em.Batch(graph, part) for part in frames.batches(em.BATCH_FRAMES)]
            guesses += [part.values for part in guess.batches(em.BATCH_FRAMES)]
        return cls(inventory, transitions, batches, guesses, workers)

    @property
    def state_count(self) -> int:
        return sum(self.transitions.sizes)

    @property
    def frames(self) -> list[Array]:
        return [batch.sequences.values for batch in self.batches]

    def fit(self, emissions: Kind, owners: Sequence[Integers]) -> Kind:
        """Fit emissions to the frames, given the state of each in each batch."""
        return fitted_to(emissions, list(map(Assigned, self.frames, owners)), self.workers)

    def converted(self, convert: Callable[[Array], Array]) -> Self:
        """The same takes, with each frame replaced by what `convert` makes of it."""

        def converted_batch(batch: em.Batch) -> em.Batch:
            return em.Batch(
                batch.graph, batch.sequences.with_values(convert(batch.sequences.values))
            )

        return replace(self, batches=list(self.workers.map(converted_batch, self.batches)))

    def train(
        self,
        parameters: em.Parameters[Kind],
        passes: int,
        stage: str,
        method: em.Method = em.BAUM_WELCH,
    ) -> tuple[em.Parameters[Kind], em.Statistics]:
        steps = em.reestimate(parameters, self.batches, self.workers, passes, method=method)
        for done, step in enumerate(steps, 1):
            self.workers.progress(stage, done, passes)
            latest = step
        return latest

    def flat(self) -> Gaussians:
        stride = 1 + sum(map(len, self.frames)) // _SAMPLE_FRAMES
        sample = np.concatenate([frames[::stride] for frames in self.frames])
        return flat_gaussians(sample, self.state_count, VARIANCE_FLOOR)

    def start(self, init: str, pause_gaussians: int = 1) -> em.Parameters[Gaussians]:
        """One Gaussian a state: as given, or by segmental k-means, or from a flat start."""
        if self.given_start:
            return self.given_start
        emissions, method = self.flat(), em.BAUM_WELCH
        if init == "segmental":
            emissions, method = self.fit(emissions, self.first_guess), em.VITERBI
            # One Gaussian for both quiet and noisy pauses would lose the noisy ones to the words.
            sizes = np.append(pause_gaussians, emissions.sizes[1:])
            while emissions.sizes[SILENCE_STATE] < pause_gaussians:
                emissions = self.fit(
                    self.fit(emissions.split(sizes), self.first_guess), self.first_guess
                )
        parameters = em.Parameters(self.transitions, emissions)
        return self.train(parameters, STARTING_PASSES[init], "Finding the states", method)[0]

    def align(self, parameters: em.Parameters[Kind]) -> list[Integers]:
        """The likeliest state of each frame in each batch."""

        def owners(batch: em.Batch) -> Integers:
            return em.VITERBI(parameters, batch).posteriors.states

        return list(self.workers.map(owners, self.batches))


def _even_runs(takes: Takes, states: tuple[int, ...]) -> Integers:
    lengths = takes.frames.lengths
    start, end = (takes.speech * lengths[:, None]).repeat(lengths, axis=0).T
    through = (positions(lengths) + 0.5 - start) / (end - start)
    inside = (through >= 0) & (through < 1)
    return np.where(inside, states[0] + (through * len(states)).astype(int), SILENCE_STATE)
