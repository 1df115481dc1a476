"""Word networks: weighted finite-state acceptors of the word sequences that may be said."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

SILENCE = "<silence>"
"""The word that stands for a pause, or for none: it can be skipped."""


class Tag(NamedTuple):
    """A semantic tag, by which a grammar says what a path means. It takes no time."""

    text: str


class WordArc(NamedTuple):
    """An arc of a word network, whose weight is a log probability."""

    source: int
    target: int
    word: str | Tag | None
    """It is None on an epsilon arc, which takes no time."""
    weight: float = 0.0


class WordNetwork(NamedTuple):
    """A weighted acceptor of word sequences, whose paths start at node 0."""

    arcs: Sequence[WordArc]
    finals: dict[int, float]
    """The nodes at which a path may end, each with the log probability of that."""

    @property
    def words(self) -> list[str]:
        """The distinct words, in the order of their first arcs."""
        return list(dict.fromkeys(arc.word for arc in self.arcs if isinstance(arc.word, str)))

    def with_pauses(self) -> WordNetwork:
        """Allow a pause at the start and after every word. Node n's lies from 2n to 2n + 1."""
        pauses = dict.fromkeys([0, *(arc.target for arc in self.arcs if isinstance(arc.word, str))])
        arcs = [WordArc(2 * node, 2 * node + 1, SILENCE) for node in pauses]
        arcs += [
            WordArc(2 * source + 1, 2 * target + (not isinstance(word, str)), word, weight)
            for source, target, word, weight in self.arcs
        ]
        return WordNetwork(arcs, {2 * node + 1: weight for node, weight in self.finals.items()})

    def weighted(self, scale: float, penalty: float) -> WordNetwork:
        """Apply a language model scale to all weights, and then a word insertion penalty."""
        arcs = [
            WordArc(source, target, word, scale * weight - penalty * isinstance(word, str))
            for source, target, word, weight in self.arcs
        ]
        return WordNetwork(arcs, {node: scale * weight for node, weight in self.finals.items()})

    def respelt(self, spellings: Mapping[str, str]) -> WordNetwork:
        """Return the network with every word replaced by its entry in `spellings`."""
        arcs = [
            arc._replace(word=spellings[arc.word]) if isinstance(arc.word, str) else arc
            for arc in self.arcs
        ]
        return WordNetwork(arcs, self.finals)


def one_of(phrases: Iterable[Sequence[str]]) -> WordNetwork:
    """Return the network of any one of the phrases, none of which may be empty."""
    arcs, free = list[WordArc](), 2
    for phrase in phrases:
        nodes = [0, *range(free, free := free + len(phrase) - 1), 1]
        arcs += map(WordArc, nodes, nodes[1:], phrase, strict=False)
    return WordNetwork(arcs, {1: 0.0})


def transcript(words: Sequence[str]) -> WordNetwork:
    """Return the network of these words in order, with optional pauses, for forced alignment."""
    arcs = [WordArc(index, index + 1, word) for index, word in enumerate(words)]
    return WordNetwork(arcs, {len(words): 0.0}).with_pauses()


def one_word_of(words: Sequence[str], rivals: Sequence[str] = ()) -> WordNetwork:
    """Return the network for isolated word recognition: one word between optional pauses.

    Each word has its own final node, so the search can rank them all. The rivals share one.
    """
    arcs = [WordArc(0, final, word) for final, word in enumerate(words, 1)]
    arcs += [WordArc(0, len(words) + 1, word) for word in rivals]
    return WordNetwork(arcs, {arc.target: 0.0 for arc in arcs}).with_pauses()


def word_loop(weights: Mapping[str, float]) -> WordNetwork:
    """Return the network of any number of the words in any order, each with its log weight."""
    return WordNetwork([WordArc(0, 0, word, weight) for word, weight in weights.items()], {0: 0.0})
