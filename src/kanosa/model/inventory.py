"""What a model can say: words are made of units, and units of states."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice
from operator import index
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Integers, Ragged
from kanosa.errors import require
from kanosa.language.labels import is_counter_example
from kanosa.language.lexicon import ANY_PHONE, PAUSE_PHONES, Pronunciation
from kanosa.language.network import SILENCE
from kanosa.model.tying import LEAF, Context, Place, Tying

LONG_PAUSE, SHORT_PAUSE = PAUSE_PHONES

Variants = Mapping[str, tuple[Pronunciation, ...]]
"""Each word's pronunciations."""


class Unit(NamedTuple):
    """The HMM of a word or a phone. It only points at states and a matrix, so units can share."""

    states: tuple[int, ...]
    """Its emission states or, where there are trees, the root of each position's tree."""
    matrix: int
    """The number of its transition matrix."""


@dataclass(frozen=True, eq=False)
class Inventory:
    """A model's units, the lexicon that spells words in them, and any state tying."""

    units: Mapping[str, Unit]
    lexicon: Variants
    tying: Tying | None = None

    def check(self, state_count: int, matrix_sizes: Sequence[int]) -> None:
        """Refuse any unit or word that points at something which the model lacks."""
        if self.tying:
            self.tying.check(len(self.units), state_count)
        known = range(len(self.tying.nodes) if self.tying else state_count)
        for name, (states, matrix) in self.units.items():
            require(
                matrix in range(len(matrix_sizes))
                and len(states) == matrix_sizes[matrix]
                and all(state in known for state in map(index, states)),
                f"the unit {name} does not fit the states and transitions",
            )
        for word, variants in self.lexicon.items():
            spelt = all(units and self.units.keys() >= set(units) for units, _ in variants)
            require(variants and spelt, f"the word {word} needs a unit that has no model")

    @cached_property
    def words(self) -> list[str]:
        """The words that can be reported: all but the pause and the counter-examples."""
        return [word for word in self.lexicon if word != SILENCE and not is_counter_example(word)]

    @cached_property
    def counter_examples(self) -> list[str]:
        """The words that were trained on things to refuse."""
        return list(filter(is_counter_example, self.lexicon))

    @cached_property
    def pause_states(self) -> Integers:
        """The distinct emission states of the pauses, sorted."""
        units = np.array(
            [self.numbers[name] for names, _ in self.lexicon[SILENCE] for name in names]
        )
        edges = np.full(len(units), self.tying.edge if self.tying else 0)
        return np.unique(self.states(units, Context(edges, edges, edges * 0 + Place.ALONE)).values)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number of each unit, by its name."""
        return {name: number for number, name in enumerate(self.units)}

    @cached_property
    def matrices(self) -> Integers:
        """The transition matrix of each unit, by its number."""
        return np.array([unit.matrix for unit in self.units.values()])

    @cached_property
    def _states(self) -> Ragged:
        return Ragged.of([np.array(unit.states) for unit in self.units.values()])

    def states(self, units: Integers, contexts: Context) -> Ragged:
        """Return the sequence of emission states of each unit in its context."""
        own = self._states.picked(units)
        if not self.tying:
            return own
        each = Context(*(field.repeat(own.lengths) for field in contexts))
        return own.with_values(self.tying.states(own.values, each))

    def with_units(self, units: Mapping[str, Unit]) -> Inventory:
        """Return the inventory with more units, each of which has its states in any context."""
        if not (tying := self.tying):
            return replace(self, units={**self.units, **units})
        leaves = [(LEAF, state, 0, 0) for unit in units.values() for state in unit.states]
        roots = count(len(tying.nodes))
        rooted = {
            name: unit._replace(states=tuple(islice(roots, len(unit.states))))
            for name, unit in units.items()
        }
        # As a neighbour, such a unit answers no to every question.
        questions = np.insert(tying.questions, [len(self.units)] * len(units), False, axis=1)
        tying = replace(tying, nodes=np.vstack((tying.nodes, leaves)), questions=questions)
        return replace(self, units={**self.units, **rooted}, tying=tying)

    def with_words(self, words: Variants) -> Inventory:
        """Return the inventory with more words.

        A phone that has no unit gives way to its bare letter's, or else to the garbage phone.
        """

        def unit_for(phone: str) -> str:
            options = (phone, phone[:-1], unicodedata.normalize("NFD", phone)[0])
            return next((name for name in options if name in self.units), ANY_PHONE)

        added = {
            word: tuple(Pronunciation(tuple(map(unit_for, units)), p) for units, p in variants)
            for word, variants in words.items()
        }
        return replace(self, lexicon={**self.lexicon, **added})
