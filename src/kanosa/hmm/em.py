"""The one EM loop: gather statistics over batches, add them up, update."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from kanosa.arrays import Array, Floats, Ragged, runs_within
from kanosa.emissions import Emissions, Sums
from kanosa.hmm.forward_backward import Occupancy, forward_backward
from kanosa.hmm.graph import Graph
from kanosa.hmm.transitions import Transitions
from kanosa.hmm.viterbi import Search
from kanosa.workers import Workers

Kind = TypeVar("Kind", bound=Emissions, covariant=True)

BATCH_FRAMES = 6_000
"""Enough work to dwarf Python's share, in pieces small enough to keep every thread busy."""
_MOST_TASKS = 64


class Batch(NamedTuple):
    """Sequences that share a graph: in speech, takes of one transcript."""

    graph: Graph
    sequences: Ragged


@dataclass(eq=False)
class Statistics:
    """All that an update needs. Statistics of different data, for the same parameters, add up."""

    emissions: Floats
    transitions: Floats
    log_likelihood: float = 0.0
    frames: int = 0
    unfit: int = 0
    """Sequences that no path fits, and that are therefore in none of the other figures."""

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(**{name: own + vars(other)[name] for name, own in vars(self).items()})


@dataclass(frozen=True, eq=False)
class Parameters(Generic[Kind]):
    transitions: Transitions
    emissions: Kind

    def updated(self, statistics: Statistics) -> Self:
        return type(self)(
            self.transitions.updated(statistics.transitions),
            self.emissions.updated(statistics.emissions),
        )


Aligner = Callable[[Graph, Floats, Ragged], Occupancy]
"""Shares frames out among states, given their scores."""


def all_paths(graph: Graph, scores: Floats, sequences: Ragged) -> Occupancy:
    """Baum-Welch: every path counts by its probability."""
    return forward_backward(graph, scores, sequences.offsets)


def best_path(graph: Graph, scores: Floats, sequences: Ragged) -> Occupancy:
    """Viterbi training: only the best path counts."""
    every_arc = np.arange(len(graph.target), dtype=np.int32)
    paths = Search(graph._replace(label=every_arc)).feed(scores, sequences.offsets[1:])
    arcs = paths.steps.values["label"]
    nodes = graph.target[arcs]
    fitted_frames = np.flatnonzero(np.repeat(paths.scores[:, 0] > -np.inf, sequences.lengths))
    posteriors = np.zeros_like(scores)
    posteriors[fitted_frames, graph.column[nodes[nodes < len(graph.column)]]] = 1
    arc_counts = np.bincount(arcs, minlength=len(every_arc)).astype(float)
    return Occupancy(paths.scores[:, 0], posteriors, arc_counts)


def accumulate(
    parameters: Parameters[Kind],
    batches: Sequence[Batch],
    workers: Workers,
    aligner: Aligner = all_paths,
) -> Statistics:
    transitions, emissions = parameters.transitions, parameters.emissions

    def gather(batch: Batch) -> tuple[Array, ...]:
        graph, frames = batch.graph.weighted_by(transitions), batch.sequences.values
        occupancy = aligner(graph, emissions.log_scores(frames, graph.states), batch.sequences)
        sums = emissions.collect(frames, graph.states, occupancy.posteriors)
        lengths = batch.sequences.lengths
        return *sums, graph.cell, occupancy.arc_counts, occupancy.log_likelihoods, lengths

    def gather_several(task: Sequence[Batch]) -> list[Array]:
        return list(map(np.concatenate, zip(*map(gather, task), strict=True)))

    # A thread takes several small batches at a time, for waking it costs as much as one of them.
    sizes = [len(batch.sequences.values) for batch in batches]
    tasks = [
        batches[run] for run in runs_within(sizes, max(BATCH_FRAMES, sum(sizes) // _MOST_TASKS))
    ]

    counts = np.zeros(len(transitions.weights))
    total = Statistics(np.zeros(emissions.statistics_shape), counts[:-1])
    for rows, sums, cells, taken, log_likelihoods, lengths in workers.map(gather_several, tasks):
        Sums(rows, sums).add_to(total.emissions)
        np.add.at(counts, cells, taken)
        fitted = log_likelihoods > -np.inf
        total.log_likelihood += float(log_likelihoods[fitted].sum())
        total.frames += int(lengths @ fitted)
        total.unfit += len(fitted) - int(np.count_nonzero(fitted))
    return total


def reestimate(
    parameters: Parameters[Kind],
    batches: Sequence[Batch],
    workers: Workers,
    passes: int,
    tolerance: float = -np.inf,
    aligner: Aligner = all_paths,
) -> Iterator[tuple[Parameters[Kind], Statistics]]:
    """Yield each pass's new parameters, with the statistics that they came from.

    Stops early once a pass gains less than `tolerance` in log likelihood a frame.
    """
    previous = -np.inf
    for _ in range(passes):
        statistics = accumulate(parameters, batches, workers, aligner)
        parameters = parameters.updated(statistics)
        yield parameters, statistics
        if statistics.log_likelihood - previous < tolerance * statistics.frames:
            return
        previous = statistics.log_likelihood
