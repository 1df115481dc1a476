"""Growing the trees that tie states, by the likelihood of one Gaussian a leaf."""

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


class Evidence(NamedTuple):
    """A row for each state of a phone in each context that training has seen."""

    roots: Integers
    contexts: Context
    sums: Floats
    """The count of frames, their sum, and the sum of their squares."""


class Limits(NamedTuple):
    leaves: int
    least_frames: float
    least_gain: float
    variance_floor: Floats


def found_questions(means: Floats) -> list[list[int]]:
    """Sets of phones that sound alike: as they begin, as they end, and throughout.

    means: (phones, states, dimension), in units of the standard deviation.
    """
    from scipy.cluster.hierarchy import linkage  # Slow to import.

    count = len(means)
    questions: set[tuple[int, ...]] = {(phone,) for phone in range(count)}
    for view in (means[:, 0], means[:, -1], means.reshape(count, -1)):
        clusters: list[tuple[int, ...]] = [(phone,) for phone in range(count)]
        for first, second in linkage(view, "ward")[:, :2].astype(int):
            clusters.append(tuple(sorted(clusters[first] + clusters[second])))
        questions.update(clusters[:-1])
    return list(map(list, sorted(questions)))


def grow_trees(
    evidence: Evidence,
    roots: int,
    phones: int,
    phone_sets: Sequence[Sequence[int]],
    limits: Limits,
) -> tuple[Integers, Array]:
    """A `Tying`'s nodes and questions. Node r is root r; the leaf that gains most splits first."""
    questions = np.zeros((len(phone_sets) + len(_PLACE_QUESTIONS), max(phones, 4)), bool)
    for answers, chosen in zip(questions, [*phone_sets, *_PLACE_QUESTIONS], strict=True):
        answers[list(chosen)] = True
    values, nodes = np.array(evidence.contexts), list[list[int]]()
    queue: list[tuple[float, int, int, int, Integers]] = []
    asked_of = np.zeros((len(values), len(questions)), bool)
    asked_of[:_PLACE, : len(phone_sets)] = asked_of[_PLACE, len(phone_sets) :] = True
    asked = np.argwhere(asked_of)

    def add_leaf(rows: Integers) -> int:
        nodes.append([LEAF, 0, 0, 0])
        answers = questions[asked[:, 1:], values[:, rows][asked[:, 0]]]
        gain, best = best_split(answers, evidence.sums[rows], limits)
        if gain > limits.least_gain:
            field, question = asked[best].tolist()
            heapq.heappush(queue, (-gain, len(nodes) - 1, field, question, rows))
        return len(nodes) - 1

    for root in range(roots):
        add_leaf(np.flatnonzero(evidence.roots == root))
    for _ in range(limits.leaves - roots):
        if queue:
            _, node, field, question, rows = heapq.heappop(queue)
            yes = questions[question, values[field, rows]]
            nodes[node] = [field, question, add_leaf(rows[yes]), add_leaf(rows[~yes])]

    table = np.array(nodes, np.int32)
    leaves = table[:, 0] == LEAF
    table[leaves, 1] = np.arange(leaves.sum())
    return table, questions


def best_split(answers: Array, sums: Floats, limits: Limits) -> tuple[float, int]:
    """The greatest gain that a row of `answers` gives, and which row that is."""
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
    """But for a constant a frame."""
    averages = sums[:, 1:] / sums[:, :1]
    means, squares = averages[:, : len(floor)], averages[:, len(floor) : 2 * len(floor)]
    scores: Floats = -0.5 * sums[:, 0] * np.log(np.maximum(squares - means**2, floor)).sum(axis=1)
    return scores
