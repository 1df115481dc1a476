"""Scores in blocks of bounded size, and only for the states that paths can reach."""

from collections.abc import Callable, Iterator

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Scorer
from kanosa.hmm.graph import Graph
from kanosa.jit import kernel

_BLOCK_SCORES = 1 << 19
_LEAST_BLOCK_FRAMES = 256
_NARROW_BLOCK_FRAMES = 48
_FEW_STATES = 128  # Choosing among so few costs more than scoring them.

Frontier = Callable[[], Integers]
"""It returns the active nodes, from which an algorithm will go on."""


def scored_blocks(
    graph: Graph, emissions: Scorer, frames: Array, frontier: Frontier | None = None
) -> Iterator[Floats]:
    """Yield (frames, len(graph.states)) log scores for consecutive blocks, at least one.

    With a `frontier`, states that no path can reach within a block may be left unset.
    """
    start, states = 0, graph.states
    while True:
        columns = states[:0]
        if frontier and len(states) > _FEW_STATES:
            columns = _columns_within(graph, frontier(), _NARROW_BLOCK_FRAMES, len(states) * 2 // 3)
        if len(columns):
            block = frames[start : start + _NARROW_BLOCK_FRAMES]
            some = emissions.log_scores(block, states[columns])
            scores = np.empty((len(block), len(states)), some.dtype)
            scores[:, columns] = some
        else:
            size = max(_BLOCK_SCORES // len(states), _LEAST_BLOCK_FRAMES)
            scores = emissions.log_scores(frames[start : start + size], states)
        yield scores
        if (start := start + len(scores)) >= len(frames):
            return


def blocks_with_ends(
    graph: Graph, emissions: Scorer, sequences: Ragged, frontier: Frontier
) -> Iterator[tuple[Floats, Integers]]:
    """Yield each block of the sequences' scores, with the places in it where sequences end.

    A place is the number of the block's frames that lie before the ending.
    """
    start, ends = 0, sequences.offsets[1:]
    narrowing = frontier if len(ends) == 1 else None  # A new sequence starts out of reach.
    for scores in scored_blocks(graph, emissions, sequences.values, narrowing):
        ending = ends.searchsorted(start + len(scores), side="right")
        yield scores, ends[:ending] - start
        start, ends = start + len(scores), ends[ending:]


@kernel
def _columns_within(graph: Graph, frontier: Integers, frames: int, most: int) -> Integers:
    """Return the columns within so many frames of the frontier, or none if over `most` are."""
    emitting, seen = len(graph.column), np.zeros(len(graph.final), np.bool_)
    listed, columns = np.zeros(len(graph.states), np.bool_), np.empty(most, np.int64)
    # Breadth first, with null nodes joining the level that they are found in.
    levels, sizes, count = np.empty((2, len(seen)), np.uint32), np.zeros(2, np.int64), 0
    for node in frontier:
        if not seen[node]:
            seen[node], levels[0, sizes[0]] = True, node
            sizes[0] += 1
    for depth in range(frames + 1):
        now, index = depth & 1, 0
        while index < sizes[now]:
            node, index = levels[now, index], index + 1
            if node < emitting and not listed[graph.column[node]]:
                if count == most:
                    return columns[:0]
                listed[graph.column[node]] = True
                columns[count], count = graph.column[node], count + 1
            for arc in range(graph.first_arc[node], graph.first_arc[node + 1]):
                target = graph.target[arc]
                if not seen[target]:
                    level = now ^ (target < emitting)
                    seen[target], levels[level, sizes[level]] = True, target
                    sizes[level] += 1
        sizes[now] = 0
    return columns[:count]
