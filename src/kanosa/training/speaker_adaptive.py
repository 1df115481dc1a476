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
from kanosa.training.course import Course, gaussians_of, with_gaussians
from kanosa.training.mixtures import pooled

_ROUNDS, _REFITS = 2, 2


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

    def refitted(fitted: Model) -> Model:
        prior = transform_prior(fitted)

        def normalised(heard: Heard) -> Assigned:
            transform = speaker_transform(fitted, heard, prior)
            return Assigned(applied(transform, heard.frames), heard.owners)

        fitted = course.fitted(fitted, list(course.workers.map(normalised, speakers)), _REFITS)
        return with_gaussians(fitted, pooled(gaussians_of(fitted), fitted.occupancy, pooled_share))

    canonical = model
    for _ in range(_ROUNDS):
        canonical = refitted(canonical)
    return replace(model, canonical=gaussians_of(canonical))
