"""The one EM loop: gather statistics over batches, add them up, update."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged, runs_within
from kanosa.emissions import Emissions, Posteriors, Sums
from kanosa.hmm.forward_backward import Occupancy, forward_backward
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.pruning import EXACT, Pruning
from kanosa.hmm.transitions import Transitions
from kanosa.hmm.viterbi import best_paths
from kanosa.workers import Workers

Kind = TypeVar("Kind", bound=Emissions, covariant=True)

BATCH_FRAMES = 6_000
"""Enough work to dwarf Python's share, in pieces small enough to keep every thread busy."""
_MOST_TASKS, _MOST_TASK_FRAMES = 64, 50_000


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


Aligner = Callable[[Graph, Emissions, Ragged, Pruning], Occupancy]
"""Shares frames out among states."""

all_paths: Aligner = forward_backward
"""Baum-Welch: every path counts by its probability."""


def best_path(
    graph: Graph, emissions: Emissions, sequences: Ragged, pruning: Pruning = EXACT
) -> Occupancy:
    """Viterbi training: only the best path counts."""
    every_arc = np.arange(len(graph.target), dtype=np.int32)
    paths = best_paths(graph._replace(label=every_arc), emissions, sequences, pruning)
    arcs = paths.steps.values["label"]
    nodes = graph.target[arcs]
    fitted_frames = np.flatnonzero(np.repeat(paths.scores[:, 0] > -np.inf, sequences.lengths))
    owners = graph.states[graph.column[nodes[nodes < len(graph.column)]]]
    posteriors = Posteriors.certain(owners)._replace(frames=fitted_frames)
    arc_counts = np.bincount(arcs, minlength=len(every_arc)).astype(float)
    return Occupancy(paths.scores[:, 0], posteriors, arc_counts)


class Method(NamedTuple):
    aligner: Aligner = all_paths
    prunings: Sequence[Pruning] = (EXACT,)
    """A batch in which some sequence is lost is tried again with the next."""

    def __call__(self, parameters: Parameters[Kind], batch: Batch) -> Occupancy:
        graph = batch.graph.weighted_by(parameters.transitions)
        for pruning in self.prunings:
            occupancy = self.aligner(graph, parameters.emissions, batch.sequences, pruning)
            if occupancy.log_likelihoods.min() > -np.inf:
                break
        return occupancy


BAUM_WELCH, VITERBI = Method(all_paths), Method(best_path)


def tasks_of(lengths: Sequence[int]) -> list[slice]:
    """A thread takes several small pieces at a time, for waking it costs as much as one of them."""
    frames = min(max(sum(lengths) // _MOST_TASKS, BATCH_FRAMES), _MOST_TASK_FRAMES)
    return list(runs_within(lengths, frames))


class Share(NamedTuple):
    """What one task adds to the statistics."""

    sums: Sums
    transitions: Floats
    log_likelihoods: Floats
    lengths: Integers
    """These two for each sequence."""

    def plus(self, other: "Share") -> "Share":
        return Share(
            self.sums.plus(other.sums),
            self.transitions + other.transitions,
            np.append(self.log_likelihoods, other.log_likelihoods),
            np.append(self.lengths, other.lengths),
        )


Pass = Callable[[Parameters[Emissions]], Iterable[Share]]
"""Over all the data, wherever they lie."""


def pass_over(batches: Sequence[Batch], workers: Workers, method: Method = BAUM_WELCH) -> Pass:
    tasks = [batches[run] for run in tasks_of([len(batch.sequences.values) for batch in batches])]
    return lambda parameters: workers.map(lambda task: gather(parameters, task, method), tasks)


def accumulate(
    parameters: Parameters[Kind],
    batches: Sequence[Batch],
    workers: Workers,
    method: Method = BAUM_WELCH,
) -> Statistics:
    return summed(parameters, pass_over(batches, workers, method)(parameters))


def gather(parameters: Parameters[Kind], task: Sequence[Batch], method: Method) -> Share:
    likelihoods, posteriors, taken = zip(
        *(method(parameters, batch) for batch in task), strict=True
    )
    frames = Ragged.of([batch.sequences.values for batch in task])
    sums = parameters.emissions.collect(frames.values, _joined(posteriors, frames.offsets))
    cells = np.concatenate([batch.graph.cell for batch in task]) - NONE
    counts: Array = np.bincount(cells, np.concatenate(taken), len(parameters.transitions.weights))
    lengths = np.concatenate([batch.sequences.lengths for batch in task])
    return Share(sums, counts[1:], np.concatenate(likelihoods), lengths)


def summed(parameters: Parameters[Kind], shares: Iterable[Share]) -> Statistics:
    counts = np.zeros(len(parameters.transitions.probabilities))
    total = Statistics(np.zeros(parameters.emissions.statistics_shape), counts)
    for sums, transitions, log_likelihoods, lengths in shares:
        sums.add_to(total.emissions)
        total.transitions += transitions
        fitted = log_likelihoods > -np.inf
        total.log_likelihood += float(log_likelihoods[fitted].sum())
        total.frames += int(lengths @ fitted)
        total.unfit += len(fitted) - int(np.count_nonzero(fitted))
    return total


def _joined(parts: Sequence[Posteriors], first_frames: Integers) -> Posteriors:
    if len(parts) == 1:
        return parts[0]
    lists = [part.listed() if part.weights.ndim == 2 else part for part in parts]
    frames, states, weights = map(np.concatenate, zip(*lists, strict=True))
    shifts = first_frames[:-1].repeat([len(part.frames) for part in lists])
    return Posteriors(frames + shifts, states, weights)


def reestimate(
    parameters: Parameters[Kind], one_pass: Pass, passes: int, tolerance: float = -np.inf
) -> Iterator[tuple[Parameters[Kind], Statistics]]:
    """Yield each pass's new parameters, with the statistics that they came from.

    Stops early once a pass gains less than `tolerance` in log likelihood a frame.
    """
    previous = -np.inf
    for _ in range(passes):
        statistics = summed(parameters, one_pass(parameters))
        parameters = parameters.updated(statistics)
        yield parameters, statistics
        if statistics.log_likelihood - previous < tolerance * statistics.frames:
            return
        previous = statistics.log_likelihood
