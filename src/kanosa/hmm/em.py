"""Expectation-maximisation (EM): Baum-Welch, and Viterbi training.

The E-step finds the state posteriors of each batch of sequences and accumulates statistics from
them. The statistics of all batches are added up, and the M-step makes new parameters from the sum.
`kanosa.hmm.reference` gives the equations.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kanosa.arrays import Array, Integers, Ragged, runs_within
from kanosa.emissions import Accumulator, Emissions, Posteriors
from kanosa.hmm.alignment import align_sequences
from kanosa.hmm.forward_backward import Occupancy, forward_backward
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.pruning import EXACT, Pruning, with_retries
from kanosa.hmm.transitions import Transitions
from kanosa.workers import Workers

BATCH_FRAMES = 6_000
"""Enough work to dwarf Python's share, in pieces small enough to keep every thread busy."""
_MOST_TASKS, _MOST_TASK_FRAMES = 64, 50_000


class Batch(NamedTuple):
    """Sequences that share a graph: in speech, takes of one transcript."""

    graph: Graph
    sequences: Ragged


@dataclass(frozen=True, eq=False)
class Parameters[Kind: Emissions]:
    """All that EM estimates."""

    transitions: Transitions
    emissions: Kind

    def updated(self, statistics: Accumulator) -> Self:
        """Take the M-step, from the `total` of an E-step's accumulators."""
        return type(self)(
            self.transitions.updated(statistics.transitions),
            self.emissions.updated(statistics.sums),
        )

    def total(self, parts: Iterable[Accumulator]) -> Accumulator:
        """Add up accumulators that were made with these parameters."""
        return Accumulator.total(parts, self.emissions.statistics_shape)


def viterbi_occupancy(
    graph: Graph, emissions: Emissions, sequences: Ragged, pruning: Pruning = EXACT
) -> Occupancy:
    """Return what `forward_backward` would if only the best path counted."""
    alignment = align_sequences(graph, emissions, sequences, [pruning])
    fitted_frames = np.flatnonzero(
        np.repeat(alignment.log_likelihoods > -np.inf, sequences.lengths)
    )
    posteriors = Posteriors.from_alignment(alignment.states)._replace(frames=fitted_frames)
    arc_counts = np.bincount(alignment.arcs, minlength=len(graph.target)).astype(float)
    return Occupancy(alignment.log_likelihoods, posteriors, arc_counts)


class EStep(NamedTuple):
    """A way to share frames out among states: by all paths, or by the best."""

    algorithm: Callable[[Graph, Emissions, Ragged, Pruning], Occupancy] = forward_backward
    beams: Sequence[Pruning] = (EXACT,)
    """A batch in which some sequence is lost is tried again with the next."""

    def occupancy(self, parameters: Parameters[Emissions], batch: Batch) -> Occupancy:
        """Return the state posteriors and arc counts of one batch."""
        graph = batch.graph.weighted_by(parameters.transitions)
        return with_retries(
            self.beams,
            lambda pruning: self.algorithm(graph, parameters.emissions, batch.sequences, pruning),
            lambda occupancy: occupancy.log_likelihoods.min() > -np.inf,
        )

    def accumulate(
        self, parameters: Parameters[Emissions], batches: Sequence[Batch]
    ) -> Accumulator:
        """Return the statistics of some batches, on this thread."""
        occupancies = (self.occupancy(parameters, batch) for batch in batches)
        log_likelihoods, posteriors, arc_counts = zip(*occupancies, strict=True)
        frames = Ragged.of([batch.sequences.values for batch in batches])
        ids = np.concatenate([batch.graph.transition_id for batch in batches]) - NONE
        size = len(parameters.transitions.weights)
        counts: Array = np.bincount(ids, np.concatenate(arc_counts), size)
        return replace(
            parameters.emissions.accumulate(frames.values, _joined(posteriors, frames.offsets)),
            transitions=counts[1:],
            log_likelihoods=np.concatenate(log_likelihoods),
            lengths=np.concatenate([batch.sequences.lengths for batch in batches]),
        )


BAUM_WELCH, VITERBI = EStep(forward_backward), EStep(viterbi_occupancy)

Pass = Callable[[Parameters[Emissions]], Iterable[Accumulator]]
"""An E-step over all the data, wherever they lie."""


def tasks_of(lengths: Sequence[int]) -> list[slice]:
    """Group batches of these lengths, for waking a thread costs as much as a small one does."""
    frames = min(max(sum(lengths) // _MOST_TASKS, BATCH_FRAMES), _MOST_TASK_FRAMES)
    return list(runs_within(lengths, frames))


def pass_over(batches: Sequence[Batch], workers: Workers, e_step: EStep = BAUM_WELCH) -> Pass:
    """Return the pass that runs an E-step on threads, over batches that are in memory."""
    tasks = [batches[run] for run in tasks_of([len(batch.sequences.values) for batch in batches])]
    return lambda parameters: workers.map(lambda task: e_step.accumulate(parameters, task), tasks)


def accumulate(
    parameters: Parameters[Emissions],
    batches: Sequence[Batch],
    workers: Workers,
    e_step: EStep = BAUM_WELCH,
) -> Accumulator:
    """Return the total statistics of batches that are in memory."""
    return parameters.total(pass_over(batches, workers, e_step)(parameters))


def reestimate[Kind: Emissions](
    parameters: Parameters[Kind], one_pass: Pass, passes: int, tolerance: float = -np.inf
) -> Iterator[tuple[Parameters[Kind], Accumulator]]:
    """Yield each pass's new parameters, with the statistics that they came from.

    It stops early once a pass gains less than `tolerance` in log likelihood a frame.
    """
    previous = -np.inf
    for _ in range(passes):
        statistics = parameters.total(one_pass(parameters))
        parameters = parameters.updated(statistics)
        yield parameters, statistics
        if statistics.log_likelihood - previous < tolerance * statistics.frames:
            return
        previous = statistics.log_likelihood


def _joined(parts: Sequence[Posteriors], first_frames: Integers) -> Posteriors:
    if len(parts) == 1:
        return parts[0]
    lists = [part.flattened() if part.weights.ndim == 2 else part for part in parts]
    frames, states, weights = map(np.concatenate, zip(*lists, strict=True))
    shifts = first_frames[:-1].repeat([len(part.frames) for part in lists])
    return Posteriors(frames + shifts, states, weights)
