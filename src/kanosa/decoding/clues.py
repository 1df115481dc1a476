"""The evidence that a keyword was really said where it fits best."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.decoding.background import Background
from kanosa.model.compiling import Layout

PAUSE_SECONDS = 0.1

_STATES_A_SOUND, _USUAL_PHONE_SECONDS = 3, 0.1
_PAUSE_WITHIN = 4.0  # Of the best state's score.


class Clues(NamedTuple):
    """Scores are means over each phone, so that a long vowel hides no missing consonant."""

    gain: float
    """Over the background, summed over the phones."""
    clarity: float
    """The best of all states, over the background."""
    state_shortfall: float
    phone_shortfall: float
    """Below the best of all states: the keyword's own, and the best of its phone in any context."""
    worst_shortfall: float
    total_shortfall: float
    edge_shortfall: float
    """Of its first phone and its last."""
    log_phones: float
    log_pace: float
    """Of the seconds that a phone takes."""
    odd_pace: float
    pause_before: float
    pause_after: float
    """From 0 to 1. Within a word there is none."""


def clues_in(
    scores: Floats, inside: slice, states: Integers, layout: Layout, background: Background
) -> Clues:
    """`scores` are every state's, over the background, with a margin round the keyword.

    `states` and `layout` are of the keyword's path, for each frame `inside`.
    """
    pauses = background.model.inventory.pause_states
    period = background.model.acoustic.front_end.frame_seconds
    is_pause = scores[:, pauses].max(axis=1) >= scores.max(axis=1) - _PAUSE_WITHIN
    margin, scores = round(PAUSE_SECONDS / period), scores[inside]
    own, best = scores[np.arange(len(states)), states], scores.max(axis=1)

    def means(start: int, stop: int) -> tuple[float, float, float]:
        any_context = scores[start:stop, background.unit_states[layout.unit[start]]].max(axis=1)
        return own[start:stop].mean(), best[start:stop].mean(), any_context.mean()

    # A whole word is cut into runs of states, each about as long as a phone.
    changes = np.diff([layout.model, layout.position // _STATES_A_SOUND], prepend=-1).any(axis=0)
    edges = pairwise([*np.flatnonzero(changes).tolist(), len(states)])
    gains, bests, phones = np.array(
        [means(a, b) for a, b in edges if states[a] not in pauses], float
    ).T
    shortfalls = bests - phones
    pace = np.log(len(states) * period / len(phones) / _USUAL_PHONE_SECONDS)
    return Clues(
        gain=gains.sum(),
        clarity=bests.mean(),
        state_shortfall=(bests - gains).mean(),
        phone_shortfall=shortfalls.mean(),
        worst_shortfall=shortfalls.max(),
        total_shortfall=shortfalls.sum(),
        edge_shortfall=shortfalls[0] + shortfalls[-1],
        log_phones=np.log(len(phones)),
        log_pace=pace,
        odd_pace=pace**2,
        pause_before=1 - (~is_pause[: inside.start]).sum() / margin,
        pause_after=1 - (~is_pause[inside.stop :]).sum() / margin,
    )
