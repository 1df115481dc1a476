"""The best paths through a graph: Viterbi's algorithm with a beam, a block of frames at a time.

Paths remember only the labelled arcs that they took. Steps that no token leads back to are thrown
away, so memory hardly grows with the length of a recording.
"""

import copy
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Scorer
from kanosa.errors import require
from kanosa.hmm.blocks import blocks_with_ends, scored_blocks
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.histories import Histories, follow
from kanosa.hmm.pruning import EXACT, Pruning
from kanosa.hmm.tokens import FRAME, LIVE, STEPS, WAITING, Table, Tokens, advance
from kanosa.hmm.trail import STEP, grown, pruned
from kanosa.jit import kernel

_LEAST_TRAIL = 1 << 14
_CELLS_A_TOKEN = 12  # Tokens within the cap make several offers each; the table must stay roomy.
_NO_ENDS = np.empty(0, np.int64)


class Paths(NamedTuple):
    """For each sequence, the best paths of its `count` best final tokens, best first."""

    scores: Floats
    """(sequences, count) log probabilities; -inf where there are no more paths."""
    steps: Ragged
    """The steps of path k of sequence i are `steps[i * count + k]`."""


class Survivors(NamedTuple):
    """The paths that come near the best, as a trail of their own."""

    trail: Array
    ends: Integers
    scores: Floats


class Search:
    """Feed it the scores of one sequence after another, in blocks of any size.

    With `histories`, paths that lose by less than `lattice_beam` at a null node are remembered.
    """

    def __init__(
        self,
        graph: Graph,
        pruning: Pruning = EXACT,
        count: int = 1,
        histories: Histories | None = None,
        lattice_beam: float = 0.0,
    ) -> None:
        self._graph, self._pruning, self._count = graph, pruning.checked(), count
        self._lattice_beam, self._table = float(lattice_beam), None
        nodes = cells = len(graph.final)
        if histories is not None:
            possible = 4 * nodes * len(histories.backoff_target)
            cells = 1 << min(possible, _CELLS_A_TOKEN * max(pruning.most_active, 64)).bit_length()
            self._table = Table.empty(histories, lattice_beam, nodes, cells)
        self._tokens = Tokens.empty(nodes, cells)
        self._trail = np.empty(max(4 * cells, _LEAST_TRAIL), STEP)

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

    def hear(self, emissions: Scorer, frames: Array) -> None:
        """Score and feed more frames of the present sequence."""
        for scores in scored_blocks(self._graph, emissions, frames, self.frontier):
            self.feed(scores)

    def frontier(self) -> Integers:
        if self._tokens.counts[FRAME] == NONE:
            return np.array([len(self._graph.column)], np.uint32)
        return self._tokens.node[: self._tokens.counts[LIVE]]

    def survivors(self, finished: bool = True) -> Survivors:
        """The paths so far, which may be none; unless `finished`, wherever they stand."""
        tokens, live = self._tokens, slice(self._tokens.counts[LIVE])
        scores = _endings(self._graph, tokens, self._table) if finished else tokens.score[live]
        best = scores.max(initial=-np.inf)
        near = np.flatnonzero((scores >= best - self._lattice_beam) & (scores > -np.inf))
        ends, used = tokens.step[near], self._trail[: tokens.counts[STEPS]]
        trail, moved, kept = pruned(used, ends, best - scores[near], self._lattice_beam, 0)
        return Survivors(trail[:kept], moved[ends], scores[near])

    def fork(self) -> "Search":
        """A search that goes its own way from here."""
        shared = [self._graph, self._table and self._table.histories]
        return copy.deepcopy(self, {id(each): each for each in shared})


def best_paths(
    graph: Graph,
    emissions: Scorer,
    sequences: Ragged,
    pruning: Pruning = EXACT,
    count: int = 1,
    histories: Histories | None = None,
) -> Paths:
    search = Search(graph, pruning, count, histories)
    blocks = blocks_with_ends(graph, emissions, sequences, search.frontier)
    found = [paths for block in blocks if len((paths := search.feed(*block)).scores)]
    if len(found) == 1:
        return found[0]
    totals, steps = zip(*found, strict=True)
    return Paths(np.concatenate(totals), Ragged.joined(steps))


@kernel
def _search(
    graph: Graph,
    tokens: Tokens,
    table: Table | None,
    trail: Array,
    scores: Floats,
    ends: Integers,
    pruning: Pruning,
    lattice_beam: float,
    count: int,
) -> tuple[Array, Floats, Array, Integers]:
    totals = np.full((len(ends), count), -np.inf)
    steps, offsets = np.empty(256, STEP), np.zeros(totals.size + 1, np.int64)
    row = 0
    for index in range(len(ends) + 1):
        stop = ends[index] if index < len(ends) else len(scores)
        while True:
            row += advance(graph, tokens, table, trail, scores[row:stop], pruning)
            if row == stop:
                break
            trail = _tidied(trail, tokens, lattice_beam)
        if index < len(ends):
            endings, own_offsets = _endings(graph, tokens, table), offsets[index * count :]
            steps = _trace(tokens, trail, endings, totals[index], steps, own_offsets)
            tokens.counts[FRAME] = NONE
    return trail, totals, steps[: offsets[-1]], offsets


@kernel
def _endings(graph: Graph, tokens: Tokens, table: Table | None) -> Floats:
    """Each token's score if its path were to end here."""
    endings = np.empty(tokens.counts[LIVE])
    for slot in range(len(endings)):
        endings[slot] = tokens.score[slot] + graph.final[tokens.node[slot]]
        if table is not None:  # noqa: SIM102  Numba drops this branch only if it stands alone.
            if endings[slot] > -np.inf and table.histories.final_symbol != NONE:
                history, symbol = np.int64(table.history[slot]), table.histories.final_symbol
                endings[slot] += follow(table.histories, history, np.int32(symbol))[0]
    return endings


@kernel
def _trace(
    tokens: Tokens, trail: Array, endings: Floats, totals: Floats, steps: Array, offsets: Integers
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
            step, length = trail[step]["previous"], length + 1
        offsets[rank + 1] = offsets[rank] + length
        steps = grown(steps, offsets[rank + 1])
        for position in range(offsets[rank + 1] - 1, offsets[rank] - 1, -1):
            steps[position] = trail[last]
            last = trail[last]["previous"]
    return steps


@kernel
def _tidied(trail: Array, tokens: Tokens, beam: float) -> Array:
    """Drop the steps that no token leads back to, and leave room for many frames."""
    counts, ends = tokens.counts, tokens.step[: tokens.counts[LIVE]]
    room = max(4 * len(tokens.offer), _LEAST_TRAIL)
    trail, moved, counts[STEPS] = pruned(
        trail[: counts[STEPS]], ends, np.zeros(len(ends)), beam, room
    )
    for slot in range(len(ends)):
        ends[slot] = moved[ends[slot]]
    for cell in tokens.waiting[: counts[WAITING]]:
        tokens.offer_step[cell] = moved[tokens.offer_step[cell]]
    return trail
