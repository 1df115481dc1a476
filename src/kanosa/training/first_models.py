"""The units of a model for running speech, before it has learnt anything."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Integers
from kanosa.errors import refuse_all, require
from kanosa.hmm.initial import spread_evenly
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.language.g2p import GraphemeToPhoneme
from kanosa.language.lexicon import ANY_PHONE, Pronunciation
from kanosa.language.network import SILENCE
from kanosa.model.inventory import LONG_PAUSE, SHORT_PAUSE, Inventory, Unit, Variants
from kanosa.training.course import Course
from kanosa.training.shards import Shard

MOST_PHONES = 500

_LONG_PAUSE_MATRIX = np.array(
    [[0, 1, 0, 0, 0], [0, 0.6, 0.3, 0.1, 0], [0, 0, 0.7, 0.3, 0], [0, 0.1, 0, 0.6, 0.3], [0] * 5]
)
_SHORT_PAUSE_MATRIX = np.array([[0, 0.3, 0.7], [0, 0, 1], [0, 0, 0]])
_PAUSES = (Pronunciation((SHORT_PAUSE,)), Pronunciation((LONG_PAUSE,), -1.0))
_TRANSITION_FLOOR = 1e-3
_SECONDS_A_STATE, _LEAST_FRAMES_A_STATE = 0.04, 3
_LEAST_STATES, _MOST_STATES = 3, 24


def pronounced(words: Sequence[str], g2p: GraphemeToPhoneme) -> Variants:
    said = g2p(words)
    advice = "has no pronunciation; spell it out in letters, or add it to a lexicon"
    refuse_all([f"{word}: {advice}" for word in words if word not in said], "words cannot be used")
    sounding = {word: tuple(each for each in said[word] if each.units) for word in words}
    return {word: variants for word, variants in sounding.items() if variants}


def phone_units(lexicon: Variants, states: int) -> tuple[Inventory, Transitions]:
    phones = {phone for variants in lexicon.values() for units, _ in variants for phone in units}
    require(
        len(phones) <= MOST_PHONES,
        f"the words have {len(phones):,} different phones or letters, past the limit of "
        f"{MOST_PHONES}; give a lexicon or a language",
    )
    return _units(dict.fromkeys(sorted(phones | {ANY_PHONE}), states), lexicon)


def word_units(course: Course, states: int | None) -> tuple[Inventory, Transitions]:
    """Without `states`, a word's length is guessed from the utterances that hold it."""
    frames, counts = Counter[str](), Counter[str]()
    for utterance, loud in zip(course.utterances, course.summary.loud_frames, strict=True):
        share = loud // max(len(utterance.words), 1)
        for word in utterance.words:
            frames[word] += share
            counts[word] += 1
    usual = max(round(_SECONDS_A_STATE / course.front_end.frame_seconds), _LEAST_FRAMES_A_STATE)
    sizes = {
        word: states or min(max(frames[word] // (usual * n), _LEAST_STATES), _MOST_STATES)
        for word, n in sorted(counts.items())
    }
    names = {word: f"{word} " if word in (LONG_PAUSE, SHORT_PAUSE) else word for word in sizes}
    lexicon = {word: (Pronunciation((name,)),) for word, name in names.items()}
    return _units({names[word]: size for word, size in sizes.items()}, lexicon)


def _units(sizes: Mapping[str, int], lexicon: Variants) -> tuple[Inventory, Transitions]:
    matrices = [_LONG_PAUSE_MATRIX, _SHORT_PAUSE_MATRIX, *map(left_to_right, sizes.values())]
    units = untied_units({LONG_PAUSE: 3, SHORT_PAUSE: 1, **sizes})
    return Inventory(units, {SILENCE: _PAUSES, **lexicon}), Transitions.of(
        matrices, _TRANSITION_FLOOR
    )


def untied_units(sizes: Mapping[str, int]) -> dict[str, Unit]:
    """Each has its own states, but the short pause has the long one's middle state."""
    units: dict[str, Unit] = {}
    free = 0
    for matrix, (name, size) in enumerate(sizes.items()):
        if name == SHORT_PAUSE:
            units[name] = Unit((units[LONG_PAUSE].states[1],), matrix)
        else:
            units[name] = Unit(tuple(range(free, free := free + size)), matrix)
    return units


class FirstGuess(NamedTuple):
    """As `Labels`: silence where it is quiet, and even runs of the transcript elsewhere."""

    inventory: Inventory
    token: str

    def of(self, shard: Shard) -> tuple[Array, Integers]:
        guesses = list(map(self._guess, (each.words for each in shard.utterances), shard.loud()))
        return np.ones(len(guesses), bool), np.concatenate(guesses)

    def _guess(self, words: Sequence[str], loud: Array) -> Integers:
        units = (unit for word in words for unit in self.inventory.lexicon[word][0].units)
        route = [state for unit in units for state in self.inventory.units[unit].states]
        owners = spread_evenly(self.inventory.units[LONG_PAUSE].states, len(loud))
        if route:
            owners[loud] = spread_evenly(route, int(loud.sum()))
        return owners
