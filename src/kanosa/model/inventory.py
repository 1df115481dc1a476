"""What a model can say: words are made of units, and units of states."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from kanosa.hmm.graph import NONE, Graph, GraphBuilder
from kanosa.hmm.transitions import Transitions
from kanosa.language.network import WordNetwork


class Unit(NamedTuple):
    """A whole word or a phone. It only points at its states and its matrix, so units can share."""

    states: tuple[int, ...]
    matrix: int


class Pronunciation(NamedTuple):
    units: tuple[str, ...]
    log_probability: float = 0.0


@dataclass(frozen=True, eq=False)
class Inventory:
    units: Mapping[str, Unit]
    lexicon: Mapping[str, tuple[Pronunciation, ...]]

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The words, silence too, by their labels in a graph."""
        return tuple(self.lexicon)

    @cached_property
    def _labels(self) -> dict[str, int]:
        return {word: label for label, word in enumerate(self.words)}

    def compile(self, network: WordNetwork, transitions: Transitions) -> Graph:
        """Lay every pronunciation along each arc. A path passes a word's label as the word ends."""
        builder = GraphBuilder(transitions)
        nodes: dict[int, int] = defaultdict(builder.add_node)
        builder.add_arc(0, nodes[0])  # A network may loop back to its start, and a graph may not.
        for source, target, word, weight in network.arcs:
            if word is None:
                builder.add_arc(nodes[source], nodes[target], weight)
                continue
            for names, log_probability in self.lexicon[word]:
                joints = [nodes[source], *(builder.add_node() for _ in names[1:]), nodes[target]]
                for name, between in zip(names, pairwise(joints), strict=True):
                    states, matrix = self.units[name]
                    entering = weight + log_probability if between[0] == joints[0] else 0.0
                    label = self._labels[word] if between[1] == joints[-1] else NONE
                    builder.add_model(matrix, states, between, entering, label)
        return builder.build({nodes[node]: weight for node, weight in network.finals.items()})
