"""What a model can say: words are made of units, and units of states."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import index
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Integers, Ragged
from kanosa.errors import require
from kanosa.language.labels import is_counter_example
from kanosa.language.lexicon import ANY_PHONE, PAUSE_PHONES, Pronunciation
from kanosa.language.network import SILENCE
from kanosa.model.tying import Context, Place, Tying

LONG_PAUSE, SHORT_PAUSE = PAUSE_PHONES

Variants = Mapping[str, tuple[Pronunciation, ...]]


class Unit(NamedTuple):
    """A whole word or a phone. It only points at its states and its matrix, so units can share."""

    states: tuple[int, ...]
    """Where there are trees, the root of each state's."""
    matrix: int


@dataclass(frozen=True, eq=False)
class Inventory:
    units: Mapping[str, Unit]
    lexicon: Variants
    tying: Tying | None = None

    def check(self, state_count: int, matrix_sizes: Sequence[int]) -> None:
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
        return [word for word in self.lexicon if word != SILENCE and not is_counter_example(word)]

    @cached_property
    def counter_examples(self) -> list[str]:
        return list(filter(is_counter_example, self.lexicon))

    @cached_property
    def pause_states(self) -> Integers:
        units = np.array(
            [self.numbers[name] for names, _ in self.lexicon[SILENCE] for name in names]
        )
        edges = np.full(len(units), self.tying.edge if self.tying else 0)
        return np.unique(self.states(units, Context(edges, edges, edges * 0 + Place.ALONE)).values)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of the units."""
        return {name: number for number, name in enumerate(self.units)}

    @cached_property
    def matrices(self) -> Integers:
        return np.array([unit.matrix for unit in self.units.values()])

    @cached_property
    def _states(self) -> Ragged:
        return Ragged.of([np.array(unit.states) for unit in self.units.values()])

    def states(self, units: Integers, contexts: Context) -> Ragged:
        own = self._states.picked(units)
        if not self.tying:
            return own
        each = Context(*(field.repeat(own.lengths) for field in contexts))
        return own.with_values(self.tying.states(own.values, each))

    def with_words(self, words: Variants) -> "Inventory":
        """A phone that has no unit gives way to its bare letter's, or else to the one for any."""

        def unit_for(phone: str) -> str:
            options = (phone, phone[:-1], unicodedata.normalize("NFD", phone)[0])
            return next((name for name in options if name in self.units), ANY_PHONE)

        added = {
            word: tuple(Pronunciation(tuple(map(unit_for, units)), p) for units, p in variants)
            for word, variants in words.items()
        }
        return replace(self, lexicon={**self.lexicon, **added})
