"""Where in free speech each keyword fits best."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.decoding.background import ANYTHING, Background
from kanosa.decoding.clues import PAUSE_SECONDS, Clues, clues_in
from kanosa.decoding.tracing import trace
from kanosa.hmm.viterbi import ViterbiSearch
from kanosa.language.network import SILENCE, Tag, WordArc, WordNetwork
from kanosa.model.compiling import Layout, compile_networks
from kanosa.model.inventory import Inventory

_NEVER = -1e6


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
        graphs, symbols, self._layout = compile_networks(
            networks, inventory, background.transitions
        )
        self._graph, *self._own_graphs = graphs
        self._keywords = np.array([int(m.text) if isinstance(m, Tag) else -1 for m in symbols])
        self._anything = symbols.index(ANYTHING)
        self._fillers = np.isin(self._graph.states, [*inventory.pause_states, background.state])

    def using(self, background: Background) -> "KeywordSearch":
        """The same search with other emissions, or another front end."""
        other = copy.copy(self)
        other.background = background
        return other

    def scores(self, frames: Floats, bonus: float) -> Floats:
        """For `candidates`. They are against the background plus `bonus`, or a better pause."""
        emissions = self.background.model.acoustic.emissions
        scores = np.zeros((len(frames), len(self._graph.states)), np.float32)
        scores[:, :-1] = emissions.log_scores(frames, self._graph.states[:-1])
        scores[:, -1] = self.background.scores(frames) + bonus
        scores -= scores[:, self._fillers].max(axis=1, keepdims=True)
        scores[:, -1] = 0
        return scores

    def candidates(self, scores: Floats) -> list[Candidate]:
        """The best place for each keyword that has room."""
        padded = _between_backgrounds(scores)
        paths = ViterbiSearch(self._graph, count=len(self.phrases)).feed(
            padded, np.array([len(padded)])
        )
        found = []
        for total, steps in zip(paths.scores[0].tolist(), paths.steps, strict=True):
            if total > _NEVER / 10:
                keywords = self._keywords[steps["label"]]
                end, start = keywords.argmax(), (steps["label"] == self._anything).argmax()
                gain = float(steps["score"][end] - steps["score"][start])
                first, stop = (int(steps["frame"][at]) - 1 for at in (start, end))
                found.append(Candidate(int(keywords[end]), first, stop, gain))
        return found

    def clues(self, frames: Floats, candidate: Candidate) -> Clues | None:
        model = self.background.model
        margin = round(PAUSE_SECONDS / model.acoustic.front_end.frame_seconds)
        emissions = model.acoustic.emissions
        first = max(candidate.start - margin, 0)
        frames = frames[first : candidate.stop + margin]
        inside = slice(candidate.start - first, candidate.stop - first)
        scores = emissions.log_scores(frames, np.arange(emissions.state_count))
        scores = scores - self.background.scores(frames)[:, None]

        forced = _between_backgrounds(
            np.pad(scores[inside], ((0, 0), (0, 1)), constant_values=_NEVER)
        )
        if not (path := trace(self._own_graphs[candidate.keyword], _Scored, forced, np.inf)):
            return None
        nodes, states = (each.repeat(path.durations)[1:-1] for each in (path.origins, path.states))
        layout = Layout(*(field[nodes] for field in self._layout))
        return clues_in(scores, inside, states, layout, self.background)


def _between_backgrounds(scores: Floats) -> Floats:
    """With a frame at each end that only the background, in the last column, can take."""
    padded = np.pad(scores, ((1, 1), (0, 0)), constant_values=_NEVER)
    padded[[0, -1], -1] = 0
    return padded


def _amid_anything(phrases: Sequence[Sequence[str]]) -> WordNetwork:
    """Each phrase has its own final node, so the search can rank them all."""
    arcs, finals, free = [WordArc(0, 1, ANYTHING)], {}, 2
    for number, phrase in enumerate(phrases):
        spaced = [each for word in phrase for each in (SILENCE, word)][1:]
        symbols: list[str | Tag] = [*spaced, Tag(str(number)), ANYTHING]
        nodes = [1, *range(free, free := free + len(symbols))]
        arcs += map(WordArc, nodes, nodes[1:], symbols)
        finals[nodes[-1]] = 0.0
    # This leads nowhere, but has the states of pauses scored, which count as background too.
    return WordNetwork([*arcs, WordArc(0, free, SILENCE)], finals)
