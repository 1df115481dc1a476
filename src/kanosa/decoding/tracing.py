"""The best way through a transcript's graph, state by state."""

from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Integers, Ragged
from kanosa.emissions import Scorer
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.viterbi import GraphDecoder

_WIDENINGS = (1, 4, 20)
_MOST_ACTIVE = 1000


class Trace(NamedTuple):
    # For each stay in a node:
    origins: Integers
    states: Integers
    starts: Integers
    # For each word and pause, be it of no length:
    labels: Integers
    ends: Integers
    score: float

    @property
    def durations(self) -> Integers:
        return np.diff(self.starts, append=self.ends[-1])


def widening(beam: float) -> list[Pruning]:
    """To try in turn, until a path gets through."""
    return [Pruning(beam * factor, _MOST_ACTIVE * min(factor, 4)) for factor in _WIDENINGS]


def labelled_by_arc(graph: Graph) -> Graph:
    """So that a path reports, by number, all its arcs that change state or carry anything."""
    nodes, emitting = np.arange(len(graph.final)), len(graph.column)
    sources = nodes.repeat(graph.first_arc[1:] - graph.first_arc[:-1])
    noted = (graph.label != NONE) | (graph.fixed_weight != 0)
    noted |= (graph.target < emitting) & (graph.target != sources)
    return graph._replace(label=np.where(noted, np.arange(len(noted), dtype=np.int32), NONE))


def trace(graph: Graph, emissions: Scorer, frames: Array, beam: float) -> Trace | None:
    by_arc, emitting = labelled_by_arc(graph), len(graph.column)
    for pruning in widening(beam):
        scores, steps = GraphDecoder(by_arc, [pruning]).best_paths(emissions, Ragged.of([frames]))
        if scores[0, 0] > -np.inf:
            arcs, at = steps.values["label"], steps.values["frame"]
            targets, labels = graph.target[arcs], graph.label[arcs]
            stays, said = targets < emitting, labels != NONE
            origins = graph.origin[targets[stays]]
            states = graph.states[graph.column[targets[stays]]]
            return Trace(origins, states, at[stays], labels[said], at[said], float(scores[0, 0]))
    return None
