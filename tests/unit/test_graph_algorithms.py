"""Forward-backward and the search, against walking every path of small random graphs."""

import numpy as np
import pytest
from scipy.special import logsumexp

from kanosa.arrays import Ragged, offsets_of
from kanosa.errors import KanosaError
from kanosa.hmm import em
from kanosa.hmm.backoff import BackoffAutomaton
from kanosa.hmm.building import GraphBuilder, UnitCrossings
from kanosa.hmm.forward_backward import forward_backward
from kanosa.hmm.graph import NONE
from kanosa.hmm.pruning import EXACT, Pruning
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.hmm.viterbi import GraphDecoder, ViterbiSearch

STATES = 3


class Given:
    """Emissions whose frames are their scores. It counts how many it was asked for."""

    asked = 0

    def log_scores(self, frames, states):
        self.asked += len(frames) * len(states)
        return frames[:, states]


def as_matrix(posteriors, shape):
    matrix = np.zeros(shape)
    np.add.at(matrix, tuple(posteriors.flattened()[:2]), posteriors.flattened().weights)
    return matrix


def add_model(builder, states, source, target, label=NONE):
    way = UnitCrossings(*(np.array([each]) for each in (0, source, target, 0.0, label)))
    builder.add_models(np.array([0]), Ragged.of([np.array(states)]), way)


class RandomNetwork:
    """Null nodes, shared states, parallel arcs and several finals. An arc's label is its number."""

    def __init__(self, seed, dense=False):
        random = np.random.default_rng(seed)
        self.states = [NONE, *random.permutation([0, 1, 2, 1] + [NONE, NONE] * (not dense))]
        nodes = range(len(self.states))
        if dense:
            pairs = [(source, target) for source in nodes for target in nodes[1:]]
        else:
            pairs = [(0, 1), (0, 2), *random.integers((0, 1), len(nodes), (16, 2)).tolist()]
        self.arcs = [
            (source, target, random.normal())
            for source, target in pairs
            if source > target
            or source == 0
            or self.states[target] != NONE
            or self.states[source] != NONE
        ]
        self.finals = {int(node): random.normal() for node in random.permutation(nodes)[:4]}

        builder = GraphBuilder(Transitions.of([left_to_right(1)]))
        builder.add_nodes(self.states[1:])
        for label, arc in enumerate(self.arcs):
            builder.add_arcs(*arc, label)
        (self.graph,) = builder.build(list(self.finals), list(self.finals.values()))
        assert self.graph.dense == dense

    def paths(self, scores, node=0):
        """Every (log probability, arcs, states, last node) that takes exactly these frames."""
        if not len(scores) and node in self.finals:
            yield self.finals[node], [], [], node
        for label, (source, target, weight) in enumerate(self.arcs):
            emits = [] if self.states[target] == NONE else [self.states[target]]
            if source == node and len(scores) >= len(emits):
                gain = weight + sum(scores[0, state] for state in emits)
                for total, arcs, states, last in self.paths(scores[len(emits) :], target):
                    yield gain + total, [label, *arcs], emits + states, last


CASES = [
    (seed, dense, spread) for seed in range(12) for dense in (False, True) for spread in (1, 900)
]


@pytest.mark.parametrize("lengths", [[4, 0, 1, 3], [2, 3]])
@pytest.mark.parametrize(("seed", "dense", "spread"), CASES)
def test_forward_backward_sums_over_every_path(seed, dense, spread, lengths):
    network = RandomNetwork(seed, dense)
    scores = np.random.default_rng(seed).normal(0, spread, (sum(lengths), STATES))
    offsets = offsets_of(lengths)
    found = forward_backward(network.graph, Given(), Ragged(scores, offsets))

    posteriors, counts = np.zeros_like(scores), np.zeros(len(network.arcs))
    for index, own_scores in enumerate(Ragged(scores, offsets)):
        paths = list(network.paths(own_scores))
        total = logsumexp([path[0] for path in paths]) if paths else -np.inf
        assert found.log_likelihoods[index] == pytest.approx(total, rel=1e-12)
        for log_probability, arcs, states, _ in paths:
            np.add.at(counts, arcs, np.exp(log_probability - total))
            posteriors[offsets[index] + np.arange(len(states)), states] += np.exp(
                log_probability - total
            )
    np.testing.assert_allclose(as_matrix(found.posteriors, scores.shape), posteriors, atol=1e-9)
    np.testing.assert_allclose(found.arc_counts, counts[network.graph.label], atol=1e-9)


@pytest.mark.parametrize("automaton", [None, BackoffAutomaton.without_history(40)])
@pytest.mark.parametrize(("seed", "dense", "spread"), CASES)
def test_search_finds_the_best_path_into_each_final_node(seed, dense, spread, automaton):
    network = RandomNetwork(seed, dense)
    scores = np.random.default_rng(seed).normal(0, spread, (4, STATES))
    found = ViterbiSearch(network.graph, count=5, automaton=automaton).feed(scores, np.array([4]))

    best_into = {last: (total, arcs) for total, arcs, _, last in sorted(network.paths(scores))}
    expected = sorted(best_into.values(), reverse=True)
    totals = [total for total, _ in expected] + [-np.inf] * (5 - len(expected))
    np.testing.assert_allclose(found.scores[0], totals)
    for steps, (_, arcs) in zip(found.steps, expected, strict=False):
        assert sorted(steps["label"]) == sorted(arcs)  # Loops may tie in another order.
        emits = [network.states[network.arcs[arc][1]] != NONE for arc in steps["label"]]
        assert steps["frame"].tolist() == offsets_of(emits)[:-1].tolist()


@pytest.mark.parametrize(("seed", "dense"), [(1, False), (2, False), (3, True)])
def test_search_is_the_same_in_blocks_of_any_size(seed, dense):
    network, random = RandomNetwork(seed, dense), np.random.default_rng(seed)
    scores = random.normal(0, 3, (30_000, STATES))  # Long enough to fill and collect back-pointers.
    whole = ViterbiSearch(network.graph).feed(scores, np.array([len(scores)]))

    search = ViterbiSearch(network.graph)
    for block in np.split(scores, np.sort(random.integers(0, len(scores), 200))):
        search.feed(block, np.array([], int))
    pieces = search.feed(scores[:0], np.array([0]))
    assert pieces.scores == whole.scores > -np.inf
    assert pieces.steps[0]["label"].tolist() == whole.steps[0]["label"].tolist()

    arcs = [network.arcs[label] for label in whole.steps[0]["label"]]
    assert [arc[0] for arc in arcs] == [0] + [arc[1] for arc in arcs[:-1]]
    states = [network.states[arc[1]] for arc in arcs if network.states[arc[1]] != NONE]
    total = sum(arc[2] for arc in arcs) + scores[np.arange(len(scores)), states].sum()
    assert whole.scores[0, 0] == pytest.approx(total + network.finals[arcs[-1][1]])


def test_a_beam_drops_a_path_that_falls_behind():
    builder = GraphBuilder(Transitions.of([left_to_right(1)]))
    ends = builder.add_nodes([NONE, NONE])
    for state, end in enumerate(ends):
        add_model(builder, [state], 0, end, label=state)
    (graph,) = builder.build(ends)
    scores = np.array([[0.0, -10.0], [-30.0, 0.0]])
    winners = [
        ViterbiSearch(graph, Pruning(beam)).feed(scores, np.array([2])).steps[0]["label"]
        for beam in (11, 9)
    ]
    assert np.concatenate(winners).tolist() == [1, 0]


@pytest.mark.parametrize("aligner", [forward_backward, em.viterbi_occupancy])
def test_a_skippable_model_with_a_shared_matrix_gathers_its_counts(aligner):
    skippable = np.array([[0, 0.5, 0.5], [0, 0, 1], [0, 0, 0]])
    transitions = Transitions.of([skippable])
    builder = GraphBuilder(transitions)
    middle, end = builder.add_nodes([NONE, NONE])
    add_model(builder, [0], 0, middle)
    add_model(builder, [1], middle, end)
    (graph,) = builder.build([end])

    lengths = [1, 3, 2]  # Three frames are one too many.
    scores = np.array([[-500.0, 0.0]] * sum(lengths))
    found = aligner(graph, Given(), Ragged(scores, offsets_of(lengths)), EXACT)
    assert np.isfinite(found.log_likelihoods).tolist() == [True, False, True]
    np.testing.assert_allclose(
        as_matrix(found.posteriors, scores.shape),
        [[0, 1], *[[0, 0]] * 3, [1, 0], [0, 1]],
        atol=1e-12,
    )
    counts = np.bincount(graph.transition_id, found.arc_counts, minlength=6)
    np.testing.assert_allclose(transitions.updated(counts).matrix(0)[0], [0, 3 / 4, 1 / 4])


def long_chain(states=600, seed=0):
    """A graph like a long transcript's, and noisy scores of a way through it."""
    builder, random = GraphBuilder(Transitions.of([left_to_right(3)])), np.random.default_rng(seed)
    joints = [0, *builder.add_nodes([NONE] * (states // 3))]
    for index, own in enumerate(random.permutation(states).reshape(-1, 3)):
        add_model(builder, own, joints[index], joints[index + 1], NONE if index % 4 else index)
    (graph,) = builder.build(joints[-1:])
    alignment = graph.column.repeat(random.integers(1, 5, states))
    scores = random.normal(-6, 1, (len(alignment), states))
    scores[np.arange(len(alignment)), alignment] += 6
    return graph, scores


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_beam_scores_few_states_of_a_long_chain_and_changes_nothing(dtype):
    (graph, scores), given = long_chain(), Given()
    twice, once = Ragged.of([scores, scores]), Ragged.of([scores.astype(dtype)])
    exact = forward_backward(graph, Given(), twice)
    pruned = forward_backward(graph, given, once, Pruning(50))
    assert given.asked < scores.size / 6
    assert pruned.log_likelihoods[0] == pytest.approx(exact.log_likelihoods[0], rel=1e-6)
    expected = as_matrix(exact.posteriors, twice.values.shape)[: len(scores)]
    np.testing.assert_allclose(as_matrix(pruned.posteriors, scores.shape), expected, atol=1e-3)

    exact, pruned = (
        GraphDecoder(graph).best_paths(Given(), twice),
        GraphDecoder(graph, [Pruning(50)]).best_paths(given, once),
    )
    assert given.asked < scores.size / 3
    assert pruned.steps[0]["frame"].tolist() == exact.steps[0]["frame"].tolist()


def test_training_tries_a_wider_beam_when_every_path_is_lost():
    graph, scores = long_chain(30)
    hurried = em.Batch(
        graph, Ragged.of([scores[:32]])
    )  # The end is reached only against the scores.
    parameters = em.Parameters(Transitions.of([left_to_right(3)]), Given())
    assert (
        em.EStep(forward_backward, [Pruning(10)]).occupancy(parameters, hurried).log_likelihoods
        == -np.inf
    )
    retried = em.EStep(forward_backward, [Pruning(10), Pruning(1000)]).occupancy(
        parameters, hurried
    )
    assert retried.log_likelihoods == pytest.approx(
        em.BAUM_WELCH.occupancy(parameters, hurried).log_likelihoods
    )


@pytest.mark.parametrize("automaton", [None, BackoffAutomaton.without_history(600)])
def test_the_cap_bounds_the_active_nodes(automaton):
    graph, scores = long_chain()
    search = ViterbiSearch(graph, Pruning(most_active=40), automaton=automaton)
    search.feed(scores[:500])
    assert 20 < len(search.frontier()) < 80


def test_a_loop_of_null_nodes_is_refused():
    builder = GraphBuilder(Transitions.of([left_to_right(1)]))
    first, second = builder.add_nodes([NONE, NONE])
    builder.add_arcs(first, second)
    builder.add_arcs(second, first)
    with pytest.raises(KanosaError, match="loop that can match nothing"):
        builder.build([first])


@pytest.mark.parametrize("seed", range(5))
def test_backwards_transitions_are_the_mirror_image(seed):
    random = np.random.default_rng(seed)
    matrices = [
        random.random((size, size)) * (random.random((size, size)) < 0.7) for size in (3, 6)
    ]
    for matrix in matrices:
        matrix[:, 0], matrix[:, -1] = 0, matrix[:, -1] + 0.1
        matrix /= matrix.sum(axis=1, keepdims=True)
        matrix[-1] = 0
    transitions = Transitions.of(matrices)
    mirror, places = transitions.backwards()
    for index, matrix in enumerate(matrices):
        np.testing.assert_array_equal(mirror.matrix(index), matrix[::-1, ::-1].T)
    np.testing.assert_array_equal(mirror.probabilities[places], transitions.probabilities)
