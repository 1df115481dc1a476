"""`HMM`: the textbook model, for any sequences."""

from bisect import bisect
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.blas import single_threaded_blas
from kanosa.emissions import Discrete, Gaussians
from kanosa.errors import KanosaError, require
from kanosa.hmm import em, initial
from kanosa.hmm import transitions as topologies
from kanosa.hmm.building import GraphBuilder, UnitCrossings
from kanosa.hmm.forward_backward import forward, forward_backward, log_likelihood
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.transitions import Transitions
from kanosa.hmm.viterbi import GraphDecoder
from kanosa.probability import log_of, require_distributions
from kanosa.workers import Workers

Topology = Literal["ergodic", "left-to-right", "parallel"]

_IMPOSSIBLE = "no path through this model can produce the sequence"


class Decoding(NamedTuple):
    """The Viterbi path of a sequence: its (frames,) states, and its score."""

    states: Integers
    log_probability: float
    """The joint log probability of this path and the sequence."""


class HMM:
    """A hidden Markov model in which a sequence may end in any state.

    start: (states,) probabilities of the first state.
    transitions: (states, states) probabilities; row i is where state i leads. Zeros stay zero.
    emissions: without them, states are seen directly, and this is a plain Markov chain.

    A sequence is (frames,) symbols or numbers, or (frames, dimension) vectors.
    """

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        emissions: Discrete | Gaussians | None = None,
    ) -> None:
        start, transitions = np.asarray(start, dtype=float), np.asarray(transitions, dtype=float)
        size = start.size
        require(start.ndim == 1 and size, "start must hold one probability for each state")
        require(transitions.shape == (size, size), f"transitions must be ({size}, {size})")
        require_distributions(start, np.array([0, size]), "start probabilities")
        require_distributions(transitions.ravel(), np.arange(size + 1) * size, "transitions")
        if emissions is None:
            emissions = Discrete(np.eye(size))
        elif isinstance(emissions, Gaussians):  # float32 is too coarse for data of any scale.
            emissions = emissions.replace(means=emissions.means.astype(float))
        require(
            isinstance(emissions, Discrete | Gaussians), "wrap emissions in Discrete or Gaussians"
        )
        require(emissions.state_count == size, f"the emissions must be for {size} states")

        matrix = np.zeros((size + 2, size + 2))
        matrix[0, 1:-1], matrix[1:-1, 1:-1] = start, transitions
        self._parameters = em.Parameters(Transitions.of([matrix]), emissions)
        self._graph = _graph_of(self._parameters.transitions)
        self.history: list[float] = []
        """The training data's log likelihood before each pass of the latest `fit`."""

    @classmethod
    def from_data(
        cls,
        sequences: ArrayLike | Sequence[ArrayLike],
        states: int,
        emissions: Literal["gaussian", "discrete"] = "gaussian",
        *,
        topology: Topology = "ergodic",
        skips: int = 0,
        paths: int = 2,
        gaussians: int = 1,
        covariance: initial.Covariance = "diagonal",
        symbols: int | None = None,
        seed: int = 0,
    ) -> Self:
        """Make a first guess from the data, for `fit` to improve.

        For a left-to-right or parallel topology, the sequences are cut evenly among the states. The
        Gaussians of an ergodic model start from k-means clusters.
        """
        require(min(states, gaussians) >= 1, "states and gaussians must be 1 or more")
        require(skips >= 0, "skips must be 0 or more")
        require(emissions in ("gaussian", "discrete"), "emissions must be gaussian or discrete")
        require(covariance in ("diagonal", "full"), "covariance must be diagonal or full")
        data = _finite(_sequences(sequences, emissions == "gaussian"))
        random = np.random.default_rng(seed)
        alignment = None
        if topology == "ergodic":
            matrix = topologies.ergodic(states)
        elif topology == "left-to-right":
            matrix = topologies.left_to_right(states, skips)
            alignment = initial.equal_alignment([range(states)], data)
        elif topology == "parallel":
            matrix = topologies.parallel(states, paths)
            alignment = initial.equal_alignment(topologies.parallel_routes(states, paths), data)
        else:
            raise KanosaError("topology must be ergodic, left-to-right or parallel")
        start, moves = matrix[0, 1:-1], matrix[1:-1, 1:-1]
        moves = moves / moves.sum(axis=1, keepdims=True)

        frames = data.values
        if emissions == "discrete":
            symbols = symbols or max(int(frames.max()), 0) + 1
            return cls(
                start, moves, initial.initial_table(frames, alignment, states, symbols, random)
            )
        frames = frames.astype(float)
        if alignment is None:
            alignment = initial.kmeans_alignment(frames, states, random)
        guess = initial.initial_gaussians(
            initial.AlignedFrames(frames, alignment), states, gaussians, covariance
        )
        return cls(start, moves, guess)

    @property
    def start(self) -> Floats:
        """The (states,) probabilities of the first state, which the textbook calls pi."""
        return self._parameters.transitions.matrix(0)[0, 1:-1]

    @property
    def transitions(self) -> Floats:
        """The (states, states) matrix A, whose row i is the distribution of the state after i."""
        return self._parameters.transitions.matrix(0)[1:-1, 1:-1]

    @property
    def emissions(self) -> Discrete | Gaussians:
        """The distributions B of what each state emits."""
        return self._parameters.emissions

    def score(self, sequence: ArrayLike) -> float:
        """Return the sequence's log likelihood, which is -inf if it is impossible."""
        return log_likelihood(self._graph, self._scores(sequence))

    def forward(self, sequence: ArrayLike) -> Floats:
        """Return log alpha, shaped (frames, states): log P(frames up to t, state i at t)."""
        return forward(self._graph, self._scores(sequence))[0][1:, : len(self._graph.states)]

    def backward(self, sequence: ArrayLike) -> Floats:
        """Return log beta, shaped (frames, states): log P(frames after t | state i at t)."""
        # This is `forward` with time and arcs reversed, read at a null node before each state.
        builder, size = GraphBuilder(self._parameters.transitions), len(self._graph.states)
        emitting, before = builder.add_nodes(range(size)), builder.add_nodes([NONE] * size)
        builder.add_arcs(0, before)
        builder.add_arcs(before, emitting)
        builder.add_arcs(emitting, before[:, None], log_of(self.transitions))
        trellis, _ = forward(builder.build(before)[0], self._scores(sequence)[::-1].copy())
        return trellis[-2::-1, -size:]

    def posteriors(self, sequence: ArrayLike) -> Floats:
        """Return gamma, shaped (frames, states): P(state i at t | the whole sequence)."""
        one = _finite([_frames(sequence)])
        with single_threaded_blas:
            occupancy = forward_backward(self._graph, self.emissions, one)
        require(occupancy.log_likelihoods[0] > -np.inf, _IMPOSSIBLE)
        frames, states, weights = occupancy.posteriors
        posteriors = np.zeros((len(one.values), len(self._graph.states)))
        posteriors[frames, states] = weights
        return posteriors

    def decode(self, sequence: ArrayLike, beam: float = np.inf) -> Decoding:
        """Return the Viterbi path. Paths `beam` log units behind the best are dropped."""
        one = _finite([_frames(sequence)])
        with single_threaded_blas:
            paths = GraphDecoder(self._graph, [Pruning(beam)]).best_paths(self.emissions, one)
        require(paths.scores[0, 0] > -np.inf, _IMPOSSIBLE)
        steps = paths.steps.values
        changes = np.append(steps["frame"], len(one.values))
        states = steps["label"].repeat(changes[1:] - changes[:-1])
        return Decoding(states, float(paths.scores[0, 0]))

    def fit(
        self,
        sequences: ArrayLike | Sequence[ArrayLike],
        passes: int = 100,
        tolerance: float = 1e-5,
        method: Literal["baum-welch", "viterbi"] = "baum-welch",
        jobs: int | None = None,
    ) -> Self:
        """Train on a list of sequences, or on one given as an array.

        Stops after `passes`, or once a pass gains less than `tolerance` in log likelihood a frame.
        """
        methods = {"baum-welch": em.BAUM_WELCH, "viterbi": em.VITERBI}
        require(method in methods, "method must be baum-welch or viterbi")
        each = _sequences(sequences, isinstance(self.emissions, Gaussians))
        runs = em.tasks_of(list(map(len, each)))
        batches = [em.Batch(self._graph, _finite(each[run])) for run in runs]
        one_pass = em.pass_over(batches, Workers(jobs), methods[method])
        parameters, history = self._parameters, []
        for parameters, statistics in em.reestimate(  # noqa: B007  The last parameters are kept.
            self._parameters, one_pass, passes, tolerance
        ):
            require(
                not statistics.unfit, f"no path can produce {statistics.unfit} of the sequences"
            )
            history.append(statistics.log_likelihood)
        self._parameters, self.history = parameters, history
        self._graph = self._graph.weighted_by(parameters.transitions)
        return self

    def sample(self, length: int, seed: int | None = None) -> tuple[Array, Integers]:
        """Draw a sequence, and the states that produced it."""
        require(length >= 1, "length must be 1 or more")
        random = np.random.default_rng(seed)
        cumulative = np.vstack((self.transitions, self.start)).cumsum(axis=1)
        rows = (cumulative / cumulative[:, -1:]).tolist()
        state = -1  # The last row: the start.
        path = np.array([state := bisect(rows[state], draw) for draw in random.random(length)])
        return self.emissions.sample(path, random), path

    def _scores(self, sequence: ArrayLike) -> Floats:
        frames = _finite([_frames(sequence)]).values
        with single_threaded_blas:
            return self.emissions.log_scores(frames, self._graph.states)


def _graph_of(transitions: Transitions) -> Graph:
    """Return a graph whose node i is state i, and which labels each change with the new state."""
    builder = GraphBuilder(transitions)
    zero, states = np.zeros(1, np.int64), Ragged.of([np.arange(transitions.sizes[0])])
    across = UnitCrossings(zero, zero, builder.add_nodes([NONE]), np.zeros(1), zero + NONE)
    (graph,) = builder.build(builder.add_models(zero, states, across))
    sources = np.repeat(np.arange(len(graph.final)), np.diff(graph.first_arc))
    return graph._replace(
        label=np.where(sources == graph.target, NONE, graph.target.astype(np.int32))
    )


def _frames(sequence: ArrayLike) -> Array:
    frames = np.asarray(sequence)
    require(
        frames.ndim in (1, 2) and frames.size and frames.dtype.kind in "iuf",
        "a sequence must be (frames,) or (frames, dimension) numbers, and not empty",
    )
    return frames.reshape(len(frames), -1)


def _finite(sequences: Sequence[Array]) -> Ragged:
    joined = Ragged.of(sequences)
    frames = joined.values
    size = np.einsum("ij,ij->", frames, frames) if frames.dtype.kind == "f" else 0
    require(size < np.inf, "a sequence holds NaN or infinity, or numbers too large to square")
    return joined


def _sequences(sequences: ArrayLike | Sequence[ArrayLike], vectors: bool) -> list[Array]:
    if isinstance(sequences, Sequence) and len(sequences) and np.ndim(sequences[0]):
        each = [_frames(sequence) for sequence in sequences]
        table = np.ndim(sequences[0]) == 1 and len(each) > 1 == len(set(map(len, each)))
        require(
            not (vectors and table and isinstance(sequences[0], list | tuple)),
            "these lists could be one sequence of vectors, or many of numbers: "
            "give one NumPy array, or a list of NumPy arrays",
        )
    else:
        array = np.asarray(sequences)
        each = [_frames(sequence) for sequence in (array if array.ndim == 3 else [array])]
    require(len({frames.shape[1] for frames in each}) == 1, "sequences differ in dimension")
    return each
