"""HMM topologies: the units of a new model, with their states and their first transitions."""

from collections.abc import Mapping

import numpy as np

from kanosa.arrays import offsets_of
from kanosa.errors import require
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.language.lexicon import ANY_PHONE, Pronunciation
from kanosa.language.network import SILENCE
from kanosa.model.inventory import LONG_PAUSE, SHORT_PAUSE, Inventory, Unit, Variants

SILENCE_STATE = 0
"""In a model of isolated words, the one state of the silence."""
PAUSE_STATES, PAUSE_MATRICES = 3, 2
"""In a model of sentences, the pauses have so many of each, and theirs come first."""
MOST_PHONES = 500
"""Tables of contexts grow with the square of the number of phones."""

# The matrices have the entry as their first row, and the exit as their last column.
_OPTIONAL_SILENCE = np.array([[0, 0.5, 0.5], [0, 0.5, 0.5], [0, 0, 0]])
_LONG_PAUSE_MATRIX = np.array(
    [[0, 1, 0, 0, 0], [0, 0.6, 0.3, 0.1, 0], [0, 0, 0.7, 0.3, 0], [0, 0.1, 0, 0.6, 0.3], [0] * 5]
)
_SHORT_PAUSE_MATRIX = np.array([[0, 0.3, 0.7], [0, 0, 1], [0, 0, 0]])
_PAUSES = (Pronunciation((SHORT_PAUSE,)), Pronunciation((LONG_PAUSE,), -1.0))


def isolated_word_inventory(sizes: Mapping[str, int]) -> Inventory:
    """Return the units of the silence, and then of each word with so many states."""
    units, firsts = {SILENCE: Unit((SILENCE_STATE,), 0)}, 1 + offsets_of(list(sizes.values()))
    for index, word in enumerate(sizes):
        units[word] = Unit(tuple(range(firsts[index], firsts[index + 1])), index + 1)
    return Inventory(units, {word: (Pronunciation((word,)),) for word in units})


def isolated_word_topology(
    sizes: Mapping[str, int], skips: int, transition_floor: float
) -> tuple[Inventory, Transitions]:
    """Return left-to-right words, which may jump over `skips` states, and an optional silence."""
    matrices = [_OPTIONAL_SILENCE, *(left_to_right(size, skips) for size in sizes.values())]
    return isolated_word_inventory(sizes), Transitions.of(matrices, transition_floor)


def connected_word_topology(
    sizes: Mapping[str, int], transition_floor: float
) -> tuple[Inventory, Transitions]:
    """Return the two pauses, and a left-to-right unit of so many states for each word."""
    # A space keeps a word that is spelt like a pause apart from it.
    names = {word: f"{word} " if word in (LONG_PAUSE, SHORT_PAUSE) else word for word in sizes}
    lexicon = {word: (Pronunciation((name,)),) for word, name in names.items()}
    return _with_pauses({names[word]: sizes[word] for word in sizes}, lexicon, transition_floor)


def monophone_topology(
    lexicon: Variants, states: int, transition_floor: float
) -> tuple[Inventory, Transitions]:
    """Return the two pauses, a left-to-right unit for each phone, and one for unknown sounds."""
    phones = {phone for variants in lexicon.values() for units, _ in variants for phone in units}
    require(
        len(phones) <= MOST_PHONES,
        f"the words have {len(phones):,} different phones or letters, past the limit of "
        f"{MOST_PHONES}; give a lexicon or a language",
    )
    sizes = dict.fromkeys(sorted(phones | {ANY_PHONE}), states)
    return _with_pauses(sizes, lexicon, transition_floor)


def untied_units(sizes: Mapping[str, int]) -> dict[str, Unit]:
    """Give each unit states of its own, except that the short pause has the long one's middle."""
    units: dict[str, Unit] = {}
    first = 0
    for matrix, (name, size) in enumerate(sizes.items()):
        if name == SHORT_PAUSE:
            units[name] = Unit((units[LONG_PAUSE].states[1],), matrix)
        else:
            units[name] = Unit(tuple(range(first, first + size)), matrix)
            first += size
    return units


def _with_pauses(
    sizes: Mapping[str, int], lexicon: Variants, transition_floor: float
) -> tuple[Inventory, Transitions]:
    units = untied_units({LONG_PAUSE: PAUSE_STATES, SHORT_PAUSE: 1, **sizes})
    matrices = [_LONG_PAUSE_MATRIX, _SHORT_PAUSE_MATRIX, *map(left_to_right, sizes.values())]
    inventory = Inventory(units, {SILENCE: _PAUSES, **lexicon})
    return inventory, Transitions.of(matrices, transition_floor)
