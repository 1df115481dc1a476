"""From the best path through a transcript to the times of its words, phones and states."""

import re
from collections.abc import Sequence

import numpy as np

from kanosa.arrays import Array, Integers
from kanosa.decoding.boundary_refinement import needs_refining
from kanosa.decoding.edges import ends_without_reverberation, in_seconds, settled
from kanosa.decoding.results import Alignment, Tier
from kanosa.features.speech import Speech
from kanosa.hmm.alignment import StateAlignment
from kanosa.model.compiling import Layout
from kanosa.model.model import Model

_CONTEXTS = re.compile(r"^[^-+]+-(?=.)|(?<=.)\+[^-+]+$")  # In the names of imported triphones.


class TierMaker:
    """Names the units of a model's paths, and settles the edges of their words."""

    def __init__(self, model: Model) -> None:
        self._names = [
            name.strip() if name in model.inventory.lexicon else _CONTEXTS.sub("", name).strip()
            for name in model.inventory.units
        ]
        self._period = model.acoustic.front_end.frame_seconds
        self._whole_words = not model.kind.has_phones
        self._is_refined = needs_refining(model)

    def tiers(
        self,
        path: StateAlignment,
        layout: Layout,
        words: Sequence[str],
        loose: Integers,
        speech: Speech,
        seconds: float,
    ) -> Alignment:
        """Return the three tiers. `loose` has the span of frames that the path gave each word."""
        starts = path.segment_starts
        segments = np.column_stack((starts, np.append(starts[1:], len(path.states))))
        word = loose[:, 0].searchsorted(starts, side="right") - 1
        is_spoken: Array = (word >= 0) & (starts < loose[word, 1])
        segments, origins, word = (
            segments[is_spoken],
            path.origins[starts[is_spoken]],
            word[is_spoken],
        )

        models = layout.model[origins]
        firsts = np.flatnonzero(np.append(True, models[1:] != models[:-1])[: len(models)])
        phones = np.column_stack((segments[firsts, 0], segments[np.append(firsts[1:], 0) - 1, 1]))
        # A word's first and last phones keep a frame each, however quiet they are.
        spans = settled(loose, speech.levels, self._whole_words)
        numbers = np.arange(len(loose))
        first, last = word[firsts].searchsorted(numbers), word[firsts].searchsorted(numbers + 1) - 1
        spans[:, 0] = np.minimum(spans[:, 0], phones[first, 1] - 1)
        spans[:, 1] = np.maximum(spans[:, 1], phones[last, 0] + 1)
        if self._is_refined:
            spans[:, 1] = ends_without_reverberation(spans, phones[last, 0], speech.levels)
        phones[first, 0], phones[last, 1] = spans.T
        segments[firsts[first], 0], segments[np.append(firsts, len(segments))[last + 1] - 1, 1] = (
            spans.T
        )
        segments = segments.clip(spans[word, :1], spans[word, 1:])
        kept = segments[:, 0] < segments[:, 1]

        names = [self._names[unit] for unit in layout.unit[origins[firsts]].tolist()]
        positions = map(str, (layout.position[origins[kept]] + 1).tolist())
        edges = in_seconds(np.concatenate((spans, phones, segments[kept])), speech, self._period)
        tier = Tier([*words, *names, *positions], *edges)
        one, two = len(words), len(words) + len(names)
        states = Tier(tier.labels[two:], tier.starts[two:], tier.ends[two:])
        return Alignment(round(seconds, 3), tier[:one], tier[one:two], states)
