"""First word models from temporal decomposition (Atal, 1983), with a state for each event."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import Accumulator, Posteriors
from kanosa.features import FrontEnd
from kanosa.features.temporal import MOST_FRAMES, decompose
from kanosa.hmm.transitions import Transitions
from kanosa.model.model import Model
from kanosa.training.dataset import Dataset
from kanosa.training.feature_store import ShardFeatures

_THRESHOLD = 6.0  # Finer than phones: a state must be steady, and an event need not be.
_TAKES_TRIED = 5  # Decomposition is slow, and only a start.
_LEAST_STATES = 2
_LEAST_SELF_LOOP = 0.2  # However brief an event was, its state may last.


class WordEvents(NamedTuple):
    """The events of one word, over the takes that were decomposed."""

    frames: Floats
    shares: Floats
    """The (frames, states) share of each frame that belongs to each event."""
    takes: int

    @property
    def state_count(self) -> int:
        """The number of events, each of which becomes a state."""
        return int(self.shares.shape[1])


def decompose_words(dataset: Dataset, states: int | None) -> dict[str, WordEvents]:
    """Decompose a few takes of each word, into so many events or else into their usual number."""
    features, front_end = dataset.features, dataset.front_end
    assert isinstance(front_end, FrontEnd)
    statics = front_end.cepstra + front_end.c0 + front_end.energy
    return dataset.map_words(
        lambda shard: _events(features.takes(shard), statics, states), "Decomposing"
    )


def _events(takes: ShardFeatures, statics: int, states: int | None) -> WordEvents:
    """Decompose the first `statics` values of the takes' frames."""
    spoken = []
    for index in np.unique(np.linspace(0, len(takes.frames) - 1, _TAKES_TRIED).astype(int)):
        frames = takes.frames[index]
        start, stop = takes.speech[index] * len(frames)
        speech = frames[min(int(start), len(frames) - 1) : int(stop) + 1]
        spoken.append(speech[:: 1 + len(speech) // MOST_FRAMES])
    scale = np.concatenate(spoken)[:, :statics].std(axis=0) + 1e-6
    paths = [frames[:, :statics] / scale for frames in spoken]
    # Takes disagree on the number of events, so all are decomposed again into the median.
    counts = (len(decompose(path, _THRESHOLD).targets) for path in paths)
    states = states or max(int(np.median(list(counts))), _LEAST_STATES)

    def shares(path: Floats) -> Floats:
        functions = decompose(path, count=states).functions
        # In a take with too few events, neighbouring states share one.
        weights = functions[np.arange(states) * len(functions) // states].T + 1e-3
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    return WordEvents(np.concatenate(spoken), np.concatenate(list(map(shares, paths))), len(spoken))


def with_temporal_start(model: Model, events: Mapping[str, WordEvents]) -> Model:
    """Estimate the states of every word from its events, and keep the model's silence.

    The shape of an event's function weighs the frames of its state. Its area is the state's mean
    duration d, from which the self-loop gets the probability 1 - 1 / d.
    """
    emissions, transitions = model.acoustic.emissions, model.acoustic.transitions
    parts, matrices = [], [transitions.matrix(0)]
    for word, (frames, shares, takes) in events.items():
        states = np.array(model.inventory.units[word].states)
        parts.append(emissions.accumulate(frames, Posteriors.from_matrix(states, shares)))
        self_loops = np.maximum(1 - takes / shares.sum(axis=0), _LEAST_SELF_LOOP)
        matrices.append(np.diag([0, *self_loops, 0]) + np.diag([1, *(1 - self_loops)], k=1))
    statistics = Accumulator.total(parts, emissions.statistics_shape).sums
    return model.with_acoustic(
        transitions=Transitions.of(matrices, transitions.floor),
        emissions=emissions.updated(statistics),
    )
