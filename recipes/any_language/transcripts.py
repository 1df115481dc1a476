"""What the network is told: each recording's states in order, and each state's features."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import panphon

from kanosa.arrays import Array
from kanosa.audio.espeak import phonemes
from kanosa.errors import KanosaError
from kanosa.language import borrowing, ipa
from kanosa.model.bundled import located
from kanosa.model.monophones import Monophones
from kanosa.model.storage import load_model
from kanosa.emissions import Softmax

POSITIONS = 3
"""The states of a phone. State 0 is the pause, and each unit's follow in the order of `UNITS`."""

_UNHEARD = ("ar", "pt")  # The model is tested on these as languages that it never learnt.


def states_of(unit: str) -> range:
    """Return the numbers of a unit's states."""
    first = 1 + POSITIONS * ipa.UNITS.index(unit)
    return range(first, first + POSITIONS)


def state_sequences(listing: Path) -> list[tuple[str, list[int]]]:
    """Return the language of each recording of a source, and its states, with a pause round words.

    A recording has no states if eSpeak NG cannot read its transcript in its own language.
    """
    texts: Sequence[tuple[str, str]] = json.loads(listing.read_text("utf-8"))
    by_language, said = defaultdict[str, list[str]](list), {}
    for text, language in texts:
        if text and language.split("-")[0] not in _UNHEARD:
            by_language[language].append(text)
    for language, own in by_language.items():
        try:
            said[language] = dict(zip(own, phonemes(own, language), strict=True))
        except KanosaError as error:
            print(f"Left out: {error}")

    def states(text: str, language: str) -> list[int]:
        transcription = said.get(language, {}).get(text, "")
        words = [] if "(" in transcription else re.split(" {2,}", transcription)
        spelt = list(filter(None, (ipa.as_units(word.split(), language) for word in words)))
        sequence = [0] * bool(spelt)
        for units in spelt:
            sequence += [*(state for unit in units for state in states_of(unit)), 0]
        return sequence

    return [(language, states(text, language)) for text, language in texts]


def state_tables() -> dict[str, Array]:
    """Return, with a row for each state, its features, its letter, and its nearest English states.

    The features are PanPhon's (Mortensen and others, 2016). Each has a column for plus and one for
    minus at each position in the phone, and the pause has a column of its own.
    """
    table, english = panphon.FeatureTable(), load_model(located("en", "large"))
    assert isinstance(english.acoustic.emissions, Softmax)
    values = np.array([_features(table, unit) for unit in ipa.UNITS])
    letters = np.array([[ipa.letter_of(unit) == own for own in ipa.LETTERS] for unit in ipa.UNITS])

    def by_state(by_unit: Array) -> Array:
        spread = np.pad(np.kron(by_unit, np.eye(POSITIONS)), ((1, 0), (1, 0)))
        spread[0, 0] = 1
        return spread.astype(np.float32)

    monophones = Monophones(english.inventory, english.acoustic.emissions)
    nearest = np.zeros((1 + POSITIONS * len(ipa.UNITS), english.acoustic.emissions.state_count))
    nearest[0, english.inventory.pause_states] = 1
    for unit in ipa.UNITS:
        phones = {phone for way in borrowing.borrowed([unit]) for phone in way.units} or {"sil"}
        for phone in phones:
            for state, own in zip(states_of(unit), monophones.units[phone].states, strict=True):
                nearest[state, monophones.tied_states[own]] = 1
    return {
        "features": by_state(np.hstack((values > 0, values < 0))),
        "letters": by_state(letters),
        "nearest": nearest.astype(np.float32),
        "english_priors": np.exp(english.acoustic.emissions.log_priors),
    }


def _features(table: panphon.FeatureTable, unit: str) -> list[int]:
    letter = ipa.letter_of(unit)
    mark = unit.removeprefix(letter)
    # PanPhon ties an affricate's two letters, and spells out the hook of an r-coloured vowel.
    plain = table.fts("\u0361".join(letter).replace("ɚ", "ə˞"))
    changes = {"ʰ": "sg", "ˤ": "lo back", "ʲ": "hi", "\u0303": "nas", "ː": "long", "": ""}[mark]  # noqa: RUF001
    return [1 if name in changes.split() else plain[name] for name in table.names]
