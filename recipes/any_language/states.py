"""The HMMs of `any`, and the articulatory features of their states."""

import numpy as np
import panphon

from kanosa.arrays import Floats
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.language import ipa
from kanosa.language.lexicon import ANY_PHONE
from kanosa.model.inventory import LONG_PAUSE, SHORT_PAUSE, Inventory, Unit
from kanosa.model.model import Model

POSITIONS = 3
"""The states of a phone. State 0 is the pause, and each unit's follow in the order of `UNITS`."""
STATES = 1 + POSITIONS * len(ipa.UNITS)

# The features that each mark turns to plus.
_MARKS = {"ʰ": "sg", "ˤ": "lo back", "ʲ": "hi", "\u0303": "nas", "\u02d0": "long", "": ""}


def states_of(unit: str) -> tuple[int, ...]:
    """Return the numbers of a unit's states."""
    first = 1 + POSITIONS * ipa.UNITS.index(unit)
    return tuple(range(first, first + POSITIONS))


def topology(english: Model) -> tuple[Inventory, Transitions]:
    """Return the units and their transitions. Those of the pauses are the English model's."""
    old, phone = english.acoustic.transitions, left_to_right(POSITIONS, skips=1)
    units = {
        LONG_PAUSE: Unit((0,) * old.sizes[0], 0),
        SHORT_PAUSE: Unit((0,), 1),
        ANY_PHONE: Unit(states_of("ə"), 2),  # The neutral vowel stands for unknown sounds.
        **{unit: Unit(states_of(unit), 2) for unit in ipa.UNITS},
    }
    transitions = Transitions.of([old.matrix(0), old.matrix(1), phone], old.floor)
    return Inventory(units, english.inventory.lexicon), transitions


def feature_table() -> Floats:
    """Return a row for each state, with a one for each feature's plus or minus at its position.

    The features are PanPhon's (Mortensen and others, 2016).
    """
    table = panphon.FeatureTable()

    def features(unit: str) -> list[int]:
        letter = ipa.letter_of(unit)
        # PanPhon ties an affricate's two letters, and spells out the hook of an r-coloured vowel.
        plain = table.fts("\u0361".join(letter).replace("ɚ", "ə˞"))
        marked = _MARKS[unit.removeprefix(letter)].split()
        return [1 if name in marked else plain[name] for name in table.names]

    values = np.array(list(map(features, ipa.UNITS)))
    return _by_state(np.hstack((values > 0, values < 0)))


def letter_table() -> Floats:
    """Return a row for each state, with a one for its letter at its position."""
    letters = np.array(list(map(ipa.letter_of, ipa.UNITS)))
    return _by_state(letters[:, None] == np.array(ipa.LETTERS))


def _by_state(by_unit: Floats) -> Floats:
    """Give each position columns of its own, and the pause the first row and column."""
    spread = np.pad(np.kron(by_unit, np.eye(POSITIONS)), ((1, 0), (1, 0)))
    spread[0, 0] = 1
    return spread.astype(np.float32)
