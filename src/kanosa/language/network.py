"""Which word sequences may be said."""

from collections.abc import Sequence
from typing import NamedTuple

SILENCE = "<silence>"
"""The word that stands for a pause, or for none: its unit can be skipped."""


class WordArc(NamedTuple):
    source: int
    target: int
    word: str | None
    """None for an arc that takes no time."""
    weight: float = 0.0


class WordNetwork(NamedTuple):
    """Paths start at node 0, and end at a key of `finals`, whose value is a log probability."""

    arcs: Sequence[WordArc]
    finals: dict[int, float]


def one_word_of(words: Sequence[str]) -> WordNetwork:
    """One word between pauses. Each has its own final node, so the search can rank them all."""
    arcs, finals = [WordArc(0, 1, SILENCE)], {}
    for index, word in enumerate(words):
        said, final = 2 * index + 2, 2 * index + 3
        arcs += [WordArc(1, said, word), WordArc(said, final, SILENCE)]
        finals[final] = 0.0
    return WordNetwork(arcs, finals)
