"""Speaker-adaptive training: second Gaussians, for frames fitted to their speaker."""

import numpy as np

from kanosa.adaptation.methods import AdaptationData, cmllr_estimator
from kanosa.emissions.transforms import applied
from kanosa.hmm.initial import Assigned
from kanosa.model.model import Model
from kanosa.training.course import Course, assigned, gaussians_of
from kanosa.training.discriminant import grouped
from kanosa.training.mixtures import pooled
from kanosa.training.shards import Shard
from kanosa.training.stays import Traced

_MOST_FRAMES = 1_000  # Of a speaker's: enough for one transform.


def with_canonical(model: Model, course: Course, traced: Traced, pooled_share: float) -> Model:
    """The plain Gaussians stay, for the first pass and for speakers who are not known."""
    transform_for = cmllr_estimator(model)

    def normalised(shard: Shard) -> Assigned:
        frames, owners = assigned(shard, model.acoustic.transform, traced)
        speakers = np.unique(
            [each.recording.speaker for each in shard.utterances], return_inverse=True
        )[1]
        moved = np.empty_like(frames)
        for rows in grouped(speakers.repeat(shard.frames().lengths * traced.fitting(shard))):
            some = rows[:: 1 + len(rows) // _MOST_FRAMES]
            moved[rows] = applied(
                transform_for(AdaptationData(frames[some], owners[some])), frames[rows]
            )
        return Assigned(moved, owners)

    fitted = course.refitted(model, normalised)
    return model.with_acoustic(
        canonical=pooled(gaussians_of(fitted), fitted.acoustic.occupancy, pooled_share)
    )
