"""First alignments, for models that know nothing yet: equal runs of frames for the states.

Pauses start from the frames outside the speech. After a wholly flat start, in which every state is
alike, the states of words can take the pauses for their own.
"""

import numpy as np

from kanosa.arrays import positions
from kanosa.hmm.initial import AlignedFrames, spread_evenly
from kanosa.model.inventory import LONG_PAUSE, Inventory
from kanosa.model.model import Model
from kanosa.training.feature_store import ShardFeatures
from kanosa.training.shards import Shard
from kanosa.training.topology import PAUSE_STATES, SILENCE_STATE
from kanosa.training.trainer import gaussians_of


def equal_word_alignment(
    inventory: Inventory, shard: Shard, features: ShardFeatures
) -> AlignedFrames:
    """Share each take's speech span equally among its word's states. Silence has the rest."""
    assert shard.word is not None
    states, lengths = inventory.units[shard.word].states, features.frames.lengths
    start, end = (features.speech * lengths[:, None]).repeat(lengths, axis=0).T
    through = (positions(lengths) + 0.5 - start) / (end - start)
    is_inside = (through >= 0) & (through < 1)
    word_states = states[0] + (through * len(states)).astype(int)
    return AlignedFrames(features.frames.values, np.where(is_inside, word_states, SILENCE_STATE))


def equal_sentence_alignment(
    inventory: Inventory, shard: Shard, features: ShardFeatures
) -> AlignedFrames:
    """Share each sentence's speech equally among its words' states. The pause has the rest."""
    alignments, flags = [], features.frames.with_values(features.speech)
    for utterance, is_speech in zip(shard.sequences, flags, strict=True):
        units = (unit for word in utterance.words for unit in inventory.lexicon[word][0].units)
        route = [state for unit in units for state in inventory.units[unit].states]
        alignment = spread_evenly(inventory.units[LONG_PAUSE].states, len(is_speech))
        if route:
            alignment[is_speech] = spread_evenly(route, int(is_speech.sum()))
        alignments.append(alignment)
    return AlignedFrames(features.frames.values, np.concatenate(alignments))


def with_phones_alike(model: Model) -> Model:
    """Give every phone the mean and the variance of all speech, and keep the pause's own.

    An equal alignment tells speech from pauses, but puts most phones in the wrong place.
    """
    gaussians, phones = gaussians_of(model), slice(PAUSE_STATES, None)
    means, variances = gaussians.means.copy(), gaussians.covariances.copy()
    weights = model.acoustic.occupancy[phones] + 1e-3
    mean = np.average(means[phones], 0, weights)
    variances[phones] = np.average(variances[phones] + (means[phones] - mean) ** 2, 0, weights)
    means[phones] = mean
    return model.with_acoustic(emissions=gaussians.replace(means=means, covariances=variances))
