"""Forced alignment: the state of each frame along the best path through a graph."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Scorer
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.pruning import EXACT, Pruning
from kanosa.hmm.viterbi import GraphDecoder
from kanosa.jit import kernel

_WIDENINGS = (1, 4, 20)
_MOST_ACTIVE = 1000  # A transcript's graph is a chain, in which few nodes are in play at once.


class StateAlignment(NamedTuple):
    """The best paths of some sequences, end to end. A sequence that no path fits adds nothing."""

    log_likelihoods: Floats
    """One for each sequence, which is -inf if no path fits it."""
    states: Integers
    """The emission state of each frame."""
    origins: Integers
    """The node of each frame, by the number that the graph's builder gave it."""
    frame_scores: Floats
    """The emission's log score of each frame."""
    arcs: Integers
    """Every arc that was taken, in order."""
    labels: Integers
    """The labels on those arcs: one for each word, and for each pause, be it of no length."""
    ends: Integers
    """For each label, how many of its sequence's frames lay before it."""

    @property
    def segment_starts(self) -> Integers:
        """The first frame of each state segment, which is a run of frames in one node."""
        return np.flatnonzero(np.diff(self.origins, prepend=-1))


def widening_beams(beam: float) -> list[Pruning]:
    """Return the beams with which to try a transcript's graph in turn."""
    return [Pruning(beam * factor, _MOST_ACTIVE * min(factor, 4)) for factor in _WIDENINGS]


def align_sequences(
    graph: Graph, emissions: Scorer, sequences: Ragged, beams: Sequence[Pruning] = (EXACT,)
) -> StateAlignment:
    """Align sequences of frames that share a graph."""
    every_arc = graph._replace(label=np.arange(len(graph.target), dtype=np.int32))
    scores, steps = GraphDecoder(every_arc, beams).best_paths(emissions, sequences)
    totals = scores[:, 0].copy()
    arcs, times, arrivals = (steps.values[name].copy() for name in ("label", "frame", "score"))
    by_frame = _by_frame(graph, arcs, arrivals, steps.offsets, totals)
    labelled = graph.label[arcs] != NONE
    return StateAlignment(totals, *by_frame, arcs, graph.label[arcs[labelled]], times[labelled])


def align(
    graph: Graph, emissions: Scorer, frames: Array, beams: Sequence[Pruning] = (EXACT,)
) -> StateAlignment | None:
    """Align one sequence of frames, or return None if no path fits it."""
    alignment = align_sequences(graph, emissions, Ragged.of([frames]), beams)
    return alignment if alignment.log_likelihoods[0] > -np.inf else None


@kernel
def _by_frame(
    graph: Graph, arcs: Integers, arrivals: Floats, offsets: Integers, totals: Floats
) -> tuple[Integers, Integers, Floats]:
    """Return each frame's state, node and score, from paths' arcs and their scores on arrival."""
    states, origins = np.empty(len(arcs), np.int64), np.empty(len(arcs), np.int64)
    frame_scores, frame = np.empty(len(arcs)), 0
    for path in range(len(offsets) - 1):
        for index in range(offsets[path], offsets[path + 1]):
            node = graph.target[arcs[index]]
            if node < len(graph.column):
                leaving = totals[path] - graph.final[node]
                if index + 1 < offsets[path + 1]:
                    leaving = arrivals[index + 1] - graph.weight[arcs[index + 1]]
                states[frame], origins[frame] = graph.states[graph.column[node]], graph.origin[node]
                frame_scores[frame] = leaving - arrivals[index]
                frame += 1
    return states[:frame], origins[:frame], frame_scores[:frame]
