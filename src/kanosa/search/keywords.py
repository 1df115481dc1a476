"""Where in free speech each keyword fits best, and the evidence that it was really said there."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.emissions import Gaussians, Scorer, Softmax
from kanosa.emissions.editing import blended
from kanosa.errors import require
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.hmm.viterbi import Search
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE, Tag, WordArc, WordNetwork
from kanosa.model.compiling import compile_networks
from kanosa.model.inventory import Inventory, Unit
from kanosa.model.model import Model
from kanosa.model.sounds import Sounds
from kanosa.model.tying import LEAF
from kanosa.search.tracing import trace

ANYTHING = "<anything>"

_BACKGROUND_GAUSSIANS = 128
_STATES_A_SOUND = 3
_PAUSE_SECONDS = 0.1
_ONLY_STATE = np.zeros(1, np.int64)
_PAUSE_WITHIN = 4.0


class Candidate(NamedTuple):
    keyword: int
    start: int
    stop: int
    """Frames."""
    gain: float
    """Its score above the background's."""

    def overlaps(self, other: "Candidate") -> bool:
        """By a third of the shorter."""
        shared = min(self.stop, other.stop) - max(self.start, other.start)
        return 3 * shared > min(self.stop - self.start, other.stop - other.start)

    def times(self, frame_times: Floats, period: float) -> tuple[float, float]:
        return round(float(frame_times[self.start]), 3), round(
            float(frame_times[self.stop - 1]) + period, 3
        )


class Clues(NamedTuple):
    """Scores are means over each phone, so that a long vowel hides no missing consonant."""

    gain: float
    """Over the background, summed over the phones."""
    clarity: float
    """The best of all states, over the background."""
    state_shortfall: float
    phone_shortfall: float
    """Below the best of all states: the keyword's own, and the best of its phone in any context."""
    worst_shortfall: float
    total_shortfall: float
    edge_shortfall: float
    """Of its first phone and its last."""
    log_phones: float
    log_pace: float
    """Of the seconds that a phone takes."""
    odd_pace: float
    pause_before: float
    pause_after: float
    """From 0 to 1. Within a word there is none."""


class Background:
    """Any sound at all, for one model. Keywords are scored against it."""

    def __init__(self, model: Model) -> None:
        self.model, emissions = model, model.parameters.emissions
        self._any: Scorer | None = model.refusal.background if model.refusal else None
        if not (self._any or isinstance(emissions, Softmax)):
            require(
                isinstance(emissions, Gaussians) and not emissions.full,
                "models with several streams or full covariances cannot spot keywords",
            )
            assert isinstance(emissions, Gaussians)
            self._any = blended(emissions, model.occupancy + 1, _BACKGROUND_GAUSSIANS)
        self.state = emissions.state_count

    def scores(self, frames: Array) -> Floats:
        if not self._any:
            return np.zeros(len(frames), np.float32)
        return self._any.log_scores(frames, _ONLY_STATE)[:, 0]

    @cached_property
    def unit_states(self) -> list[Integers]:
        return Sounds(self.model.inventory, self.model.parameters.emissions).of_units

    @cached_property
    def transitions(self) -> Transitions:
        old = self.model.parameters.transitions
        return Transitions.of([*map(old.matrix, range(len(old.sizes))), left_to_right(1)])

    def added_to(self, inventory: Inventory) -> Inventory:
        """As one more word, unit and state."""
        root, tying = self.state, inventory.tying
        if tying:
            root, nodes = len(tying.nodes), np.vstack((tying.nodes, (LEAF, self.state, 0, 0)))
            questions = np.insert(tying.questions, len(inventory.units), False, axis=1)
            tying = replace(tying, nodes=nodes, questions=questions)
        units = {**inventory.units, ANYTHING: Unit((root,), len(self.transitions.sizes) - 1)}
        return Inventory(
            units, {**inventory.lexicon, ANYTHING: (Pronunciation((ANYTHING,)),)}, tying
        )


class _Scored:
    """Passes off scores that are already there as frames."""

    @staticmethod
    def log_scores(frames: Array, states: Integers) -> Floats:
        return frames.take(states, axis=1)


class KeywordSearch:
    """Holds nothing that changes, so threads can share it."""

    def __init__(
        self, background: Background, inventory: Inventory, phrases: Sequence[Sequence[str]]
    ) -> None:
        self.background, self.phrases = background, phrases
        # One network holds them all, and then each has its own.
        networks = [_amid_anything(phrases), *(_amid_anything([phrase]) for phrase in phrases)]
        inventory = background.added_to(inventory)
        graphs, marks, self._layout = compile_networks(networks, inventory, background.transitions)
        self._graph, *self._own_graphs = graphs
        self._keywords = np.array([int(m.text) if isinstance(m, Tag) else -1 for m in marks])
        self._anything = marks.index(ANYTHING)
        self._fillers = np.isin(self._graph.states, [*inventory.pause_states, background.state])

    def using(self, background: Background) -> "KeywordSearch":
        """The same search with other emissions, or another front end."""
        other = copy.copy(self)
        other.background = background
        return other

    def scores(self, frames: Floats, bonus: float) -> Floats:
        """For `candidates`. They are against the background plus `bonus`, or a better pause."""
        emissions = self.background.model.parameters.emissions
        scores = np.zeros((len(frames), len(self._graph.states)), np.float32)
        scores[:, :-1] = emissions.log_scores(frames, self._graph.states[:-1])
        scores[:, -1] = self.background.scores(frames) + bonus
        scores -= scores[:, self._fillers].max(axis=1, keepdims=True)
        scores[:, -1] = 0
        return scores

    def candidates(self, scores: Floats) -> list[Candidate]:
        """The best place for each keyword that has room."""
        padded = np.pad(scores, ((1, 1), (0, 0)), constant_values=-1e6)
        padded[[0, -1], -1] = 0
        paths = Search(self._graph, count=len(self.phrases)).feed(padded, np.array([len(padded)]))
        found = []
        for total, steps in zip(paths.scores[0].tolist(), paths.steps, strict=True):
            if total > -1e5:
                keywords = self._keywords[steps["label"]]
                end, start = keywords.argmax(), (steps["label"] == self._anything).argmax()
                gain = float(steps["score"][end] - steps["score"][start])
                first, stop = (int(steps["frame"][at]) - 1 for at in (start, end))
                found.append(Candidate(int(keywords[end]), first, stop, gain))
        return found

    def clues(self, frames: Floats, candidate: Candidate) -> Clues | None:
        model, background = self.background.model, self.background
        margin = round(_PAUSE_SECONDS / model.front_end.frame_seconds)
        first, emissions = max(candidate.start - margin, 0), model.parameters.emissions
        frames, inside = (
            frames[first : candidate.stop + margin],
            slice(candidate.start - first, candidate.stop - first),
        )
        scores = emissions.log_scores(frames, np.arange(emissions.state_count))
        scores = scores - background.scores(frames)[:, None]
        best = scores.max(axis=1)
        is_pause = scores[:, model.inventory.pause_states].max(axis=1) >= best - _PAUSE_WITHIN

        scores, best = scores[inside], best[inside]
        forced = np.pad(scores, ((1, 1), (0, 1)), constant_values=-1e6)
        forced[[0, -1], -1] = 0
        if not (path := trace(self._own_graphs[candidate.keyword], _Scored, forced, np.inf)):
            return None
        nodes, states = (each.repeat(path.durations)[1:-1] for each in (path.origins, path.states))
        models, units, _, positions = (field[nodes] for field in self._layout)
        own = scores[np.arange(len(states)), states]
        # A whole word is cut into runs of states, each about as long as a phone.
        begins = np.flatnonzero(
            (np.diff(models, prepend=-1) != 0)
            | (np.diff(positions // _STATES_A_SOUND, prepend=-1) != 0)
        )
        rows = [
            (
                own[a:b].mean(),
                best[a:b].mean(),
                scores[a:b, background.unit_states[units[a]]].max(axis=1).mean(),
            )
            for a, b in zip(begins.tolist(), [*begins[1:].tolist(), len(own)], strict=True)
            if states[a] not in model.inventory.pause_states
        ]
        gains, bests, phones = np.array(rows, float).T
        shortfalls, pace = (
            bests - phones,
            np.log(len(own) * model.front_end.frame_seconds / len(rows) / 0.1),
        )
        around = is_pause[: inside.start], is_pause[inside.stop :]
        return Clues(
            gains.sum(),
            bests.mean(),
            (bests - gains).mean(),
            shortfalls.mean(),
            shortfalls.max(),
            shortfalls.sum(),
            shortfalls[0] + shortfalls[-1],
            np.log(len(rows)),
            pace,
            pace**2,
            *((each.sum() + margin - len(each)) / margin for each in around),
        )


def _amid_anything(phrases: Sequence[Sequence[str]]) -> WordNetwork:
    """Each phrase has its own final node, so the search can rank them all."""
    arcs, finals, free = [WordArc(0, 1, ANYTHING)], {}, 2
    for number, phrase in enumerate(phrases):
        spaced = [each for word in phrase for each in (SILENCE, word)][1:]
        marks: list[str | Tag] = [*spaced, Tag(str(number)), ANYTHING]
        nodes = [1, *range(free, free := free + len(marks))]
        arcs += map(WordArc, nodes, nodes[1:], marks)
        finals[nodes[-1]] = 0.0
    # This leads nowhere, but has the states of pauses scored, which count as background too.
    return WordNetwork([*arcs, WordArc(0, free, SILENCE)], finals)
