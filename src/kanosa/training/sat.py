"""Speaker-adaptive training (SAT) with constrained MLLR (Gales, 1998)."""

import numpy as np

from kanosa.adaptation.methods import AdaptationData, cmllr_estimator
from kanosa.arrays import Integers
from kanosa.emissions.transforms import applied
from kanosa.hmm.initial import AlignedFrames
from kanosa.model.model import Model
from kanosa.training.feature_store import ShardFeatures
from kanosa.training.forced_alignment import ForcedAlignment
from kanosa.training.shards import Shard
from kanosa.training.trainer import Trainer


def speaker_adapted(
    trainer: Trainer, model: Model, alignment: ForcedAlignment, frames_a_speaker: int
) -> Model:
    """Re-estimate the Gaussians on frames A_s x + b_s, whose transform fits speaker s to the model.

    What is left in their variances is then the difference between sounds more than between voices.
    A speaker has a transform in each shard, estimated from about `frames_a_speaker` frames at most.
    """
    transform_for = cmllr_estimator(model)

    def normalised(shard: Shard, features: ShardFeatures) -> AlignedFrames:
        frames, states = alignment.aligned_frames(shard, features)
        speakers = _speakers(shard).repeat(features.frames.lengths * alignment.is_aligned(shard))
        moved = np.empty_like(frames)
        for speaker in np.unique(speakers):
            rows = np.flatnonzero(speakers == speaker)
            some = rows[:: 1 + len(rows) // frames_a_speaker]
            transform = transform_for(AdaptationData(frames[some], states[some]))
            moved[rows] = applied(transform, frames[rows])
        return AlignedFrames(moved, states)

    return trainer.reestimate_aligned(model, normalised)


def _speakers(shard: Shard) -> Integers:
    """Number the speaker of each sequence. A speaker's altered copies count as another speaker."""
    names = [utterance.recording.speaker for utterance in shard.sequences]
    is_copy = np.arange(len(names)) >= len(shard.utterances)
    numbers: Integers = 2 * np.unique(names, return_inverse=True)[1] + is_copy
    return numbers
