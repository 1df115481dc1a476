"""The Viterbi beam search for the best paths through a graph, a block of frames at a time.

`kanosa.hmm.reference` has the textbook form, and `kanosa.hmm.tokens` the inner loop. Paths remember
only the labelled arcs that they took. Back-pointers that no token leads to are thrown away, so
memory hardly grows with the length of a recording.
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
from kanosa.hmm.backpointers import BACKPOINTER, grow, prune_backpointers
from kanosa.hmm.blocks import blocks_with_ends, scored_blocks
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.pruning import EXACT, Pruning, with_retries
from kanosa.hmm.tokens import FRAME, LIVE, POINTERS, WAITING, HistoryTable, Tokens, advance
from kanosa.jit import kernel

_LEAST_BACKPOINTERS = 1 << 14
_BUCKETS_A_TOKEN = 12  # Tokens within the cap have several arcs each; the table must stay roomy.
_NO_ENDS = np.empty(0, np.int64)


class Paths(NamedTuple):
    """The N-best paths of each of some sequences, best first. Each ends in a different token."""

    scores: Floats
    """The (sequences, n_best) log probabilities, which are -inf where there are no more paths."""
    steps: Ragged
    """Path k of sequence i is `steps[i * n_best + k]`: a BACKPOINTER for each labelled arc."""


class SurvivingPaths(NamedTuple):
    """The paths that come within the lattice beam of the best, from which a lattice is made."""

    backpointers: Array
    ends: Integers
    """The index in `backpointers` of each path's last record, or NONE if it has none."""
    scores: Floats


class ViterbiSearch:
    """A search in progress, which takes one sequence after another in blocks of any size.

    It reports the `count` best paths of each: an N-best list. With an `automaton`, paths that lose
    by less than `lattice_beam` at a null node are remembered.
    """

    def __init__(
        self,
        graph: Graph,
        pruning: Pruning = EXACT,
        count: int = 1,
        automaton: BackoffAutomaton | None = None,
        lattice_beam: float = 0.0,
    ) -> None:
        self._graph, self._pruning, self._n_best = graph, pruning.checked(), count
        self._lattice_beam, self._table = float(lattice_beam), None
        nodes = buckets = len(graph.final)
        if automaton is not None:
            possible = 4 * nodes * len(automaton.backoff_target)
            buckets = (
                1 << min(possible, _BUCKETS_A_TOKEN * max(pruning.most_active, 64)).bit_length()
            )
            self._table = HistoryTable.empty(automaton, lattice_beam, nodes, buckets)
        self._tokens = Tokens.empty(nodes, buckets)
        self._backpointers = np.empty(max(4 * buckets, _LEAST_BACKPOINTERS), BACKPOINTER)

    def feed(self, scores: Floats, ends: Integers = _NO_ENDS) -> Paths:
        """Take (frames, graph.states) scores; return the paths of the sequences that end in them.

        `ends` holds, in order, the number of this block's frames that lie before each ending.
        """
        require(scores.shape[1] == len(self._graph.states), "the scores are not for this graph")
        state = self._graph, self._tokens, self._table, self._backpointers
        self._backpointers, totals, steps, offsets = _search(
            *state, scores, ends, self._pruning, self._lattice_beam, self._n_best
        )
        return Paths(totals, Ragged(steps, offsets))

    def advance(self, emissions: Scorer, frames: Array) -> None:
        """Score and feed more frames of the present sequence."""
        for scores in scored_blocks(self._graph, emissions, frames, self.frontier):
            self.feed(scores)

    def frontier(self) -> Integers:
        """Return the nodes that hold a token, or the start if no sequence is under way."""
        if self._tokens.counts[FRAME] == NONE:
            return np.array([len(self._graph.column)], np.uint32)
        return self._tokens.node[: self._tokens.counts[LIVE]]

    def can_end(self) -> bool:
        """Tell whether any path stands at a final node."""
        return bool(
            _final_scores(self._graph, self._tokens, self._table).max(initial=-np.inf) > -np.inf
        )

    def survivors(self, finished: bool = True) -> SurvivingPaths:
        """Return the paths so far, which may be none. If `finished`, they must be able to end."""
        tokens, live = self._tokens, slice(self._tokens.counts[LIVE])
        scores = _final_scores(self._graph, tokens, self._table) if finished else tokens.score[live]
        best = scores.max(initial=-np.inf)
        near = np.flatnonzero((scores >= best - self._lattice_beam) & (scores > -np.inf))
        ends, used = tokens.pointer[near], self._backpointers[: tokens.counts[POINTERS]]
        backpointers, moved, kept = prune_backpointers(
            used, ends, best - scores[near], self._lattice_beam, 0
        )
        return SurvivingPaths(backpointers[:kept], moved[ends], scores[near])

    def fork(self) -> ViterbiSearch:
        """Return a copy that can be fed other frames, as for a partial result."""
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
    table: HistoryTable | None,
    backpointers: Array,
    scores: Floats,
    ends: Integers,
    pruning: Pruning,
    lattice_beam: float,
    n_best: int,
) -> tuple[Array, Floats, Array, Integers]:
    totals = np.full((len(ends), n_best), -np.inf)
    steps, offsets = np.empty(256, BACKPOINTER), np.zeros(totals.size + 1, np.int64)
    row = 0
    for index in range(len(ends) + 1):
        stop = ends[index] if index < len(ends) else len(scores)
        while True:
            row += advance(graph, tokens, table, backpointers, scores[row:stop], pruning)
            if row == stop:
                break
            backpointers = _collect_garbage(backpointers, tokens, lattice_beam)
        if index < len(ends):
            final_scores, own_offsets = (
                _final_scores(graph, tokens, table),
                offsets[index * n_best :],
            )
            steps = _backtrace(
                tokens, backpointers, final_scores, totals[index], steps, own_offsets
            )
            tokens.counts[FRAME] = NONE
    return backpointers, totals, steps[: offsets[-1]], offsets


@kernel
def _final_scores(graph: Graph, tokens: Tokens, table: HistoryTable | None) -> Floats:
    """Return each token's score if its path were to end here."""
    final_scores = np.empty(tokens.counts[LIVE])
    for slot in range(len(final_scores)):
        final_scores[slot] = tokens.score[slot] + graph.final[tokens.node[slot]]
        if table is not None:  # noqa: SIM102  Numba drops this branch only if it stands alone.
            if final_scores[slot] > -np.inf and table.automaton.final_symbol != NONE:
                history, symbol = np.int64(table.history[slot]), table.automaton.final_symbol
                final_scores[slot] += follow(table.automaton, history, np.int32(symbol))[0]
    return final_scores


@kernel
def _backtrace(
    tokens: Tokens,
    backpointers: Array,
    final_scores: Floats,
    totals: Floats,
    steps: Array,
    offsets: Integers,
) -> Array:
    """Append the best paths to `steps`, which is returned as it may have grown."""
    for rank in range(len(totals)):
        winner, length = NONE, 0
        for slot in range(len(final_scores)):
            if final_scores[slot] > totals[rank]:
                winner, totals[rank] = slot, final_scores[slot]
        last = NONE
        if winner != NONE:
            last, final_scores[winner] = tokens.pointer[winner], -np.inf
        pointer = last
        while pointer != NONE:
            pointer, length = backpointers[pointer]["previous"], length + 1
        offsets[rank + 1] = offsets[rank] + length
        steps = grow(steps, offsets[rank + 1])
        for position in range(offsets[rank + 1] - 1, offsets[rank] - 1, -1):
            steps[position] = backpointers[last]
            last = backpointers[last]["previous"]
    return steps


@kernel
def _collect_garbage(backpointers: Array, tokens: Tokens, beam: float) -> Array:
    """Drop the back-pointers that no token leads to, and leave room for many frames."""
    counts, ends = tokens.counts, tokens.pointer[: tokens.counts[LIVE]]
    room = max(4 * len(tokens.candidate), _LEAST_BACKPOINTERS)
    backpointers, moved, counts[POINTERS] = prune_backpointers(
        backpointers[: counts[POINTERS]], ends, np.zeros(len(ends)), beam, room
    )
    for slot in range(len(ends)):
        ends[slot] = moved[ends[slot]]
    for bucket in tokens.waiting[: counts[WAITING]]:
        tokens.candidate_pointer[bucket] = moved[tokens.candidate_pointer[bucket]]
    return backpointers
