"""The best paths through a graph: Viterbi's algorithm with a beam, a block of frames at a time.

Paths remember only the labelled arcs that they took. Steps that no token leads back to are thrown
away, so memory hardly grows with the length of a recording.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Scorer
from kanosa.errors import require
from kanosa.hmm.backoff import BackoffAutomaton, follow
from kanosa.hmm.backpointers import BACKPOINTER, grown, pruned
from kanosa.hmm.blocks import blocks_with_ends, scored_blocks
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.pruning import EXACT, Pruning, with_retries
from kanosa.hmm.tokens import FRAME, LIVE, STEPS, WAITING, Table, Tokens, advance
from kanosa.jit import kernel

_LEAST_BACKPOINTERS = 1 << 14
_BUCKETS_A_TOKEN = 12  # Tokens within the cap make several offers each; the table must stay roomy.
_NO_ENDS = np.empty(0, np.int64)


class Paths(NamedTuple):
    """For each sequence, the best paths of its `count` best final tokens, best first."""

    scores: Floats
    """(sequences, count) log probabilities; -inf where there are no more paths."""
    steps: Ragged
    """The steps of path k of sequence i are `steps[i * count + k]`."""


class SurvivingPaths(NamedTuple):
    """The paths that come near the best, as a backpointers of their own."""

    backpointers: Array
    ends: Integers
    scores: Floats


class ViterbiSearch:
    """Feed it the scores of one sequence after another, in blocks of any size.

    With `automaton`, paths that lose by less than `lattice_beam` at a null node are remembered.
    """

    def __init__(
        self,
        graph: Graph,
        pruning: Pruning = EXACT,
        count: int = 1,
        automaton: BackoffAutomaton | None = None,
        lattice_beam: float = 0.0,
    ) -> None:
        self._graph, self._pruning, self._count = graph, pruning.checked(), count
        self._lattice_beam, self._table = float(lattice_beam), None
        nodes = buckets = len(graph.final)
        if automaton is not None:
            possible = 4 * nodes * len(automaton.backoff_target)
            buckets = (
                1 << min(possible, _BUCKETS_A_TOKEN * max(pruning.most_active, 64)).bit_length()
            )
            self._table = Table.empty(automaton, lattice_beam, nodes, buckets)
        self._tokens = Tokens.empty(nodes, buckets)
        self._trail = np.empty(max(4 * buckets, _LEAST_BACKPOINTERS), BACKPOINTER)

    def feed(self, scores: Floats, ends: Integers = _NO_ENDS) -> Paths:
        """Take (frames, graph.states) scores; return the paths of the sequences that end in them.

        `ends` holds, in order, the number of this block's frames that lie before each ending.
        """
        require(scores.shape[1] == len(self._graph.states), "the scores are not for this graph")
        state = self._graph, self._tokens, self._table, self._trail
        self._trail, totals, steps, offsets = _search(
            *state, scores, ends, self._pruning, self._lattice_beam, self._count
        )
        return Paths(totals, Ragged(steps, offsets))

    def advance(self, emissions: Scorer, frames: Array) -> None:
        """Score and feed more frames of the present sequence."""
        for scores in scored_blocks(self._graph, emissions, frames, self.frontier):
            self.feed(scores)

    def frontier(self) -> Integers:
        if self._tokens.counts[FRAME] == NONE:
            return np.array([len(self._graph.column)], np.uint32)
        return self._tokens.node[: self._tokens.counts[LIVE]]

    def can_end(self) -> bool:
        """Tell whether any path stands at a final node."""
        return bool(_endings(self._graph, self._tokens, self._table).max(initial=-np.inf) > -np.inf)

    def survivors(self, finished: bool = True) -> SurvivingPaths:
        """The paths so far, which may be none; unless `finished`, wherever they stand."""
        tokens, live = self._tokens, slice(self._tokens.counts[LIVE])
        scores = _endings(self._graph, tokens, self._table) if finished else tokens.score[live]
        best = scores.max(initial=-np.inf)
        near = np.flatnonzero((scores >= best - self._lattice_beam) & (scores > -np.inf))
        ends, used = tokens.step[near], self._trail[: tokens.counts[STEPS]]
        backpointers, moved, kept = pruned(used, ends, best - scores[near], self._lattice_beam, 0)
        return SurvivingPaths(backpointers[:kept], moved[ends], scores[near])

    def fork(self) -> "ViterbiSearch":
        """A search that goes its own way from here."""
        shared = [self._graph, self._table and self._table.automaton]
        return copy.deepcopy(self, {id(each): each for each in shared})


@dataclass(frozen=True, eq=False)
class GraphDecoder:
    """A graph with the settings to search it by. Every task, HTK's too, is a configuration of this.

    It holds nothing that changes, so threads can share it.
    """

    graph: Graph
    beams: Sequence[Pruning] = (EXACT,)
    """If no path reaches the end, the search is made again with the next of these."""
    n_best: int = 1
    """How many paths to return. Each ends in a different final token."""
    automaton: BackoffAutomaton | None = None
    """A language model, which is composed with the graph as the search goes."""
    lattice_beam: float = 0.0
    """With an automaton, paths that lose by less than this where paths meet are remembered."""

    def start(self, pruning: Pruning | None = None) -> ViterbiSearch:
        """Begin a search that is fed as the frames come, by default with the first beam."""
        pruning = pruning or self.beams[0]
        lattice_beam = min(self.lattice_beam, pruning.beam)
        return ViterbiSearch(self.graph, pruning, self.n_best, self.automaton, lattice_beam)

    def best_paths(self, emissions: Scorer, sequences: Ragged) -> Paths:
        """Return the `n_best` paths of each sequence of frames."""

        def attempt(pruning: Pruning) -> Paths:
            search = self.start(pruning)
            blocks = blocks_with_ends(self.graph, emissions, sequences, search.frontier)
            found = [paths for block in blocks if len((paths := search.feed(*block)).scores)]
            if len(found) == 1:
                return found[0]
            totals, steps = zip(*found, strict=True)
            return Paths(np.concatenate(totals), Ragged.joined(steps))

        return with_retries(self.beams, attempt, lambda paths: paths.scores[:, 0].min() > -np.inf)

    def search(self, emissions: Scorer, frames: Array) -> ViterbiSearch:
        """Return the finished search of one sequence, from whose survivors a lattice is made."""

        def attempt(pruning: Pruning) -> ViterbiSearch:
            search = self.start(pruning)
            search.advance(emissions, frames)
            return search

        return with_retries(self.beams, attempt, ViterbiSearch.can_end)


@kernel
def _search(
    graph: Graph,
    tokens: Tokens,
    table: Table | None,
    backpointers: Array,
    scores: Floats,
    ends: Integers,
    pruning: Pruning,
    lattice_beam: float,
    count: int,
) -> tuple[Array, Floats, Array, Integers]:
    totals = np.full((len(ends), count), -np.inf)
    steps, offsets = np.empty(256, BACKPOINTER), np.zeros(totals.size + 1, np.int64)
    row = 0
    for index in range(len(ends) + 1):
        stop = ends[index] if index < len(ends) else len(scores)
        while True:
            row += advance(graph, tokens, table, backpointers, scores[row:stop], pruning)
            if row == stop:
                break
            backpointers = _tidied(backpointers, tokens, lattice_beam)
        if index < len(ends):
            endings, own_offsets = _endings(graph, tokens, table), offsets[index * count :]
            steps = _trace(tokens, backpointers, endings, totals[index], steps, own_offsets)
            tokens.counts[FRAME] = NONE
    return backpointers, totals, steps[: offsets[-1]], offsets


@kernel
def _endings(graph: Graph, tokens: Tokens, table: Table | None) -> Floats:
    """Each token's score if its path were to end here."""
    endings = np.empty(tokens.counts[LIVE])
    for slot in range(len(endings)):
        endings[slot] = tokens.score[slot] + graph.final[tokens.node[slot]]
        if table is not None:  # noqa: SIM102  Numba drops this branch only if it stands alone.
            if endings[slot] > -np.inf and table.automaton.final_symbol != NONE:
                history, symbol = np.int64(table.history[slot]), table.automaton.final_symbol
                endings[slot] += follow(table.automaton, history, np.int32(symbol))[0]
    return endings


@kernel
def _trace(
    tokens: Tokens,
    backpointers: Array,
    endings: Floats,
    totals: Floats,
    steps: Array,
    offsets: Integers,
) -> Array:
    """Append the best paths to `steps`, which is returned as it may have grown."""
    for rank in range(len(totals)):
        winner, length = NONE, 0
        for slot in range(len(endings)):
            if endings[slot] > totals[rank]:
                winner, totals[rank] = slot, endings[slot]
        last = NONE
        if winner != NONE:
            last, endings[winner] = tokens.step[winner], -np.inf
        step = last
        while step != NONE:
            step, length = backpointers[step]["previous"], length + 1
        offsets[rank + 1] = offsets[rank] + length
        steps = grown(steps, offsets[rank + 1])
        for position in range(offsets[rank + 1] - 1, offsets[rank] - 1, -1):
            steps[position] = backpointers[last]
            last = backpointers[last]["previous"]
    return steps


@kernel
def _tidied(backpointers: Array, tokens: Tokens, beam: float) -> Array:
    """Drop the steps that no token leads back to, and leave room for many frames."""
    counts, ends = tokens.counts, tokens.step[: tokens.counts[LIVE]]
    room = max(4 * len(tokens.candidate), _LEAST_BACKPOINTERS)
    backpointers, moved, counts[STEPS] = pruned(
        backpointers[: counts[STEPS]], ends, np.zeros(len(ends)), beam, room
    )
    for slot in range(len(ends)):
        ends[slot] = moved[ends[slot]]
    for bucket in tokens.waiting[: counts[WAITING]]:
        tokens.candidate_pointer[bucket] = moved[tokens.candidate_pointer[bucket]]
    return backpointers
