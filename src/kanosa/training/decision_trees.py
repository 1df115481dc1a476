"""Phonetic decision trees, which choose the states to tie (Young, Odell and Woodland, 1994).

A leaf is modelled by one diagonal Gaussian, so that n frames have the log likelihood
L = -n / 2 * sum(log variance), less a constant for each frame. A question splits a leaf in two, and
gains L(yes) + L(no) - L(leaf). Counts, sums and sums of squares are all that this needs.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.model.tying import LEAF, Context, Place

_PLACE = Context._fields.index("place")
_PLACE_QUESTIONS = (
    *([place] for place in Place.__members__.values()),
    [Place.FIRST, Place.ALONE],
    [Place.LAST, Place.ALONE],
)


class TreeStatistics(NamedTuple):
    """These have a row for each state of a phone, in each context that training has seen."""

    roots: Integers
    """The monophone state, each of which has its own tree."""
    contexts: Context
    sums: Floats
    """The (rows, 1 + 2 * dimension) count of frames, their sum, and the sum of their squares."""


class TreeLimits(NamedTuple):
    """These say when the trees stop growing."""

    leaves: int
    """The most that all the trees may have together."""
    least_frames: float
    """No split may leave either side with fewer."""
    least_gain: float
    """No split is made that gains less log likelihood."""
    variance_floor: Floats
    """Without it, a few frames that happen to be alike would gain without bound."""


def clustered_questions(means: Floats) -> list[list[int]]:
    """Return sets of phones that sound alike: as they begin, as they end, and throughout.

    They are the clusters of Ward's agglomerative method. `means` is (phones, states, dimension), in
    units of the standard deviation.
    """
    from scipy.cluster.hierarchy import linkage  # It is slow to import.

    count = len(means)
    questions: set[tuple[int, ...]] = {(phone,) for phone in range(count)}
    for view in (means[:, 0], means[:, -1], means.reshape(count, -1)):
        clusters: list[tuple[int, ...]] = [(phone,) for phone in range(count)]
        for first, second in linkage(view, "ward")[:, :2].astype(int):
            clusters.append(tuple(sorted(clusters[first] + clusters[second])))
        questions.update(clusters[:-1])
    return list(map(list, sorted(questions)))


def grow_trees(
    statistics: TreeStatistics,
    roots: int,
    phones: int,
    phone_sets: Sequence[Sequence[int]],
    limits: TreeLimits,
) -> tuple[Integers, Array]:
    """Grow all the trees together, always splitting the leaf that gains most.

    It returns the nodes and the questions of a `Tying`, in which node r is root r.
    """
    questions = np.zeros((len(phone_sets) + len(_PLACE_QUESTIONS), max(phones, 4)), bool)
    for answers, chosen in zip(questions, [*phone_sets, *_PLACE_QUESTIONS], strict=True):
        answers[list(chosen)] = True
    values, nodes = np.array(statistics.contexts), list[list[int]]()
    queue: list[tuple[float, int, int, int, Integers]] = []
    asked_of = np.zeros((len(values), len(questions)), bool)
    asked_of[:_PLACE, : len(phone_sets)] = asked_of[_PLACE, len(phone_sets) :] = True
    asked = np.argwhere(asked_of)

    def add_leaf(rows: Integers) -> int:
        nodes.append([LEAF, 0, 0, 0])
        answers = questions[asked[:, 1:], values[:, rows][asked[:, 0]]]
        gain, best = best_split(answers, statistics.sums[rows], limits)
        if gain > limits.least_gain:
            field, question = asked[best].tolist()
            heapq.heappush(queue, (-gain, len(nodes) - 1, field, question, rows))
        return len(nodes) - 1

    for root in range(roots):
        add_leaf(np.flatnonzero(statistics.roots == root))
    for _ in range(limits.leaves - roots):
        if queue:
            _, node, field, question, rows = heapq.heappop(queue)
            yes = questions[question, values[field, rows]]
            nodes[node] = [field, question, add_leaf(rows[yes]), add_leaf(rows[~yes])]

    table = np.array(nodes, np.int32)
    leaves = table[:, 0] == LEAF
    table[leaves, 1] = np.arange(leaves.sum())
    return table, questions


def best_split(answers: Array, sums: Floats, limits: TreeLimits) -> tuple[float, int]:
    """Return the greatest gain of any row of the (questions, contexts) answers, and that row."""
    total, counts = sums.sum(axis=0), answers @ sums[:, 0]
    allowed = np.flatnonzero(np.minimum(counts, total[0] - counts) >= limits.least_frames)
    if not len(allowed):
        return 0.0, 0
    yes, floor = answers[allowed] @ sums, limits.variance_floor
    scores = log_likelihoods(yes, floor) + log_likelihoods(total - yes, floor)
    # Of questions that split alike the first wins, whatever rounding says.
    first = np.argmax(scores >= scores.max() - 1e-6)
    return float(scores[first] - log_likelihoods(total[None], floor)[0]), allowed[first]


def log_likelihoods(sums: Floats, floor: Floats) -> Floats:
    """Return each row's log likelihood under its own Gaussian, less a constant for each frame."""
    averages = sums[:, 1:] / sums[:, :1]
    means, squares = averages[:, : len(floor)], averages[:, len(floor) : 2 * len(floor)]
    scores: Floats = -0.5 * sums[:, 0] * np.log(np.maximum(squares - means**2, floor)).sum(axis=1)
    return scores
