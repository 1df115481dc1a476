"""Speaker-adaptive training: second Gaussians, for frames fitted to their speaker."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions.transforms import applied
from kanosa.hmm.initial import Assigned
from kanosa.model.model import Model
from kanosa.training.adaptation import Heard, speaker_transform, transform_prior
from kanosa.training.course import Course, gaussians_of
from kanosa.training.mixtures import pooled

_REFITS = 1
_MOST_FRAMES = 1_000  # Of a speaker's: enough for one transform.


def with_canonical(
    model: Model, course: Course, owners: Sequence[Integers | None], pooled_share: float
) -> Model:
    """The plain Gaussians stay, for the first pass and for speakers who are not known."""
    by_speaker = defaultdict[str, list[tuple[Floats, Integers]]](list)
    rows = zip(course.utterances, course.frames(model.transform), owners, strict=True)
    for utterance, frames, own in rows:
        if own is not None:
            by_speaker[utterance.recording.speaker].append((frames, own))
    speakers = [Heard(*map(np.concatenate, zip(*own, strict=True))) for own in by_speaker.values()]

    prior = transform_prior(model)

    def normalised(heard: Heard) -> Assigned:
        every = 1 + len(heard.owners) // _MOST_FRAMES
        sample = Heard(heard.frames[::every], heard.owners[::every])
        return Assigned(
            applied(speaker_transform(model, sample, prior), heard.frames), heard.owners
        )

    fitted = course.fitted(model, list(course.workers.map(normalised, speakers)), _REFITS)
    return replace(model, canonical=pooled(gaussians_of(fitted), fitted.occupancy, pooled_share))
