"""HHEd's decision trees, whose questions are patterns of models' names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.htk.errors import HtkError, check
from kanosa.htk.text import STRING, lines_of, pattern, strings, written
from kanosa.training.decision_trees import TreeLimits, best_split, log_likelihoods


@dataclass(frozen=True)
class Question:
    """A question, whose answer for a model's name is yes if any of the patterns matches."""

    name: str
    patterns: tuple[str, ...]

    def __call__(self, model: str) -> bool:
        return any(pattern(each).fullmatch(model) for each in self.patterns)


class QuestionNode(NamedTuple):
    """An inner node of a tree. Each answer leads to another by number, or to a state by name."""

    question: Question
    no: int | str
    yes: int | str


class StateTree(NamedTuple):
    """The decision tree of one state of one phone. Its root may be a leaf: a state's name."""

    root: int | str
    branches: Sequence[QuestionNode]

    def state_for(self, model: str) -> str:
        """Return the name of the tied state for a triphone's name."""
        at = self.root
        while isinstance(at, int):
            question, no, yes = self.branches[at]
            at = yes if question(model) else no
        return at


Forest = dict[tuple[str, int], StateTree]
"""The trees by phone, and by state as HTK numbers them."""


def grow_tree(
    answers: Mapping[Question, Array], sums: Floats, limits: TreeLimits, prefix: str, merging: bool
) -> tuple[StateTree, dict[str, Integers]]:
    """Grow a tree, and return it with the items of each tied state, by that state's name.

    `answers` and `sums` have an entry for each item. The leaf that gains most log likelihood is
    split, until none gains over `limits.least_gain`. If `merging`, pairs of leaves that lose less
    than that together are then tied (Young, Odell and Woodland, 1994).
    """
    questions = list(answers)
    table = np.array(list(answers.values())).reshape(len(answers), len(sums))
    leaves, branches = [np.arange(len(sums))], list[tuple[Question, int, int]]()
    splits, order, parents = [best_split(table, sums, limits)], [0], dict[int, int]()
    while splits[leaf := max(order, key=lambda each: splits[each][0])][0] > limits.least_gain:
        yes = table[splits[leaf][1], leaves[leaf]]
        parents[leaf] = len(branches)
        branches.append((questions[splits[leaf][1]], len(leaves), len(leaves) + 1))
        order[order.index(leaf) : order.index(leaf) + 1] = len(leaves), len(leaves) + 1
        leaves += leaves[leaf][~yes], leaves[leaf][yes]
        splits += (best_split(table[:, rows], sums[rows], limits) for rows in leaves[-2:])

    def loss(first: Sequence[int], second: Sequence[int]) -> float:
        totals = np.array(
            [
                sums[np.concatenate([leaves[leaf] for leaf in own])].sum(axis=0)
                for own in (first, second)
            ]
        )
        apart, together = (
            log_likelihoods(own, limits.variance_floor)
            for own in (totals, totals.sum(axis=0)[None])
        )
        return float(apart.sum() - together[0])

    groups = [[leaf] for leaf in reversed(order)]
    for group in groups if merging else ():
        others = groups[groups.index(group) + 1 :]
        nearest = min(others, key=partial(loss, group), default=None)
        if nearest and loss(group, nearest) < limits.least_gain:
            groups.remove(nearest)
            group += nearest
    groups.reverse()
    names: dict[int, int | str] = {
        leaf: f"{prefix}{n}" for n, group in enumerate(groups, 1) for leaf in group
    }
    names |= parents
    tree = StateTree(
        names[0], [QuestionNode(question, names[no], names[yes]) for question, no, yes in branches]
    )
    return tree, {
        str(names[group[0]]): np.concatenate([leaves[leaf] for leaf in group]) for group in groups
    }


def tree_lines(questions: Sequence[Question], forest: Forest) -> Iterator[str]:
    """Yield the lines of a file of questions and trees, as HHEd's ST writes it."""

    def child(at: int | str) -> str:
        return f"  {-at:5}    " if isinstance(at, int) else f" {written(at, chr(34)):>10} "

    for question in questions:
        patterns = ",".join(written(each, '"') for each in question.patterns)
        yield f"QS {written(question.name, chr(39))} {{ {patterns} }}"
    for (phone, state), (root, branches) in forest.items():
        yield f"\n{written(phone)}[{state}]"
        rows = (
            f"{-n:4} {written(q.name, chr(39)):>24} {child(no)}{child(yes)}"
            for n, (q, no, yes) in enumerate(branches)
        )
        yield from ("{", *rows, "}") if branches else [child(root)]


def read_trees(name: str) -> tuple[dict[str, Question], Forest]:
    """Read what ST wrote, and return the questions by name, and the trees."""
    questions, forest, lines = dict[str, Question](), Forest(), lines_of(name, 2610)

    def child(field: str) -> int | str:
        return -int(field) if re.fullmatch(r"-?\d+", field) else field

    for place, line in lines:
        try:
            if asked := re.fullmatch(rf"QS\s+({STRING})\s*\{{(.*)\}}", line):
                (title,) = strings(asked[1])
                questions[title] = Question(title, tuple(strings(asked[2].replace(",", " "))))
                continue
            phone, state = re.findall(r"^(.+)\[(\d+)\]$", line)[0]
            place, line = next(lines)
            rows = {}
            if line == "{":
                for place, row in iter(lambda: next(lines), None):  # noqa: B007  It names the faulty line.
                    if row == "}":
                        break
                    number, title, no, yes = strings(row)
                    rows[-int(number)] = QuestionNode(questions[title], child(no), child(yes))
            branches = [rows[number] for number in range(len(rows))]
            sound = all(
                n < at < len(rows)
                for n, own in enumerate(branches)
                for at in own[1:]
                if isinstance(at, int)
            )
            check(sound, 2660, f"{place}: a branch of this tree leads back, or nowhere")
            forest[strings(phone)[0], int(state)] = StateTree(
                0 if rows else strings(line)[0], branches
            )
        except HtkError:
            raise
        except ValueError, LookupError, StopIteration:
            raise HtkError(
                2660,
                f"{place}: is not part of a tree as ST writes it, or its question is not defined",
            ) from None
    return questions, forest
