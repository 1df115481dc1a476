"""First word models from temporal decomposition: a state for each event."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import Gaussians, Posteriors
from kanosa.features import FrontEnd
from kanosa.features.temporal import MOST_FRAMES, decompose
from kanosa.hmm import em
from kanosa.hmm.transitions import Transitions
from kanosa.training.takes import Takes
from kanosa.training.whole_words import SILENCE_STATE, Lesson, first_guess

_THRESHOLD = 6.0  # Finer than phones: a state must be steady, and an event need not be.
_TAKES_TRIED, _LEAST_STATES = 5, 2
_LEAST_STAY = 0.2


class Events(NamedTuple):
    """Of one word, over the takes that were decomposed."""

    frames: Floats
    shares: Floats
    """(frames, states)"""
    takes: int


def events_of(takes: Takes, front_end: FrontEnd, states: int | None) -> Events:
    """Takes disagree on the number of events, so all are decomposed again into the median."""
    spoken, statics = [], front_end.cepstra + front_end.c0 + front_end.energy
    for index in np.unique(np.linspace(0, len(takes.frames) - 1, _TAKES_TRIED).astype(int)):
        frames = takes.frames[index]
        start, stop = takes.speech[index] * len(frames)
        speech = frames[min(int(start), len(frames) - 1) : int(stop) + 1]
        spoken.append(speech[:: 1 + len(speech) // MOST_FRAMES])
    scale = np.concatenate(spoken)[:, :statics].std(axis=0) + 1e-6
    paths = [frames[:, :statics] / scale for frames in spoken]
    counts = (len(decompose(path, _THRESHOLD).targets) for path in paths)
    states = states or max(int(np.median(list(counts))), _LEAST_STATES)

    def shares(path: Floats) -> Floats:
        functions = decompose(path, count=states).functions
        # In a take with too few events, neighbouring states share one.
        weights = functions[np.arange(states) * len(functions) // states].T + 1e-3
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    return Events(np.concatenate(spoken), np.concatenate(list(map(shares, paths))), len(spoken))


def temporal_start(lesson: Lesson, events: Mapping[str, Events]) -> em.Parameters[Gaussians]:
    """A function's shape weighs the frames of its state, and its area says how long that lasts."""
    flat = lesson.flat()
    statistics, matrices = lesson.statistics(flat, first_guess), [lesson.transitions.matrix(0)]
    statistics[SILENCE_STATE + 1 :] = 0
    for word, (frames, shares, takes) in events.items():
        states = np.array(lesson.inventory.units[word].states)
        own = flat.accumulate(frames, Posteriors.from_matrix(states, shares))
        statistics[own.rows] += own.sums
        stays = np.maximum(1 - takes / shares.sum(axis=0), _LEAST_STAY)
        matrices.append(np.diag([0, *stays, 0]) + np.diag([1, *(1 - stays)], k=1))
    transitions = Transitions.of(matrices, lesson.transitions.floor)
    return em.Parameters(transitions, flat.updated(statistics))
