"""How often each pronunciation of a word was the one said."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE
from kanosa.model.model import Model
from kanosa.training.course import Traced

_PRIOR_COUNT = 1.0
_WEIGHT = 5.0  # Against the scores of frames, which repeat each other's evidence.


def with_learnt_variants(model: Model, traced: Traced) -> Model:
    lexicon, names = dict(model.inventory.lexicon), list(model.inventory.units)
    varied = {word for word, variants in lexicon.items() if len(variants) > 1} - {SILENCE}
    said = Counter[tuple[object, tuple[str, ...]]]()
    for trace in filter(None, traced.traces if varied else ()):
        firsts = np.flatnonzero(np.diff(traced.layout.model[trace.origins], prepend=-1))
        units = [names[unit] for unit in traced.layout.unit[trace.origins[firsts]].tolist()]
        stops = trace.starts[firsts].searchsorted(trace.ends).tolist()
        for label, start, stop in zip(trace.labels.tolist(), [0, *stops], stops, strict=False):
            said[traced.marks[label], tuple(units[start:stop])] += 1

    for word in varied:
        counts = {u: said[word, u] + _PRIOR_COUNT * math.exp(p) for u, p in lexicon[word]}
        lexicon[word] = tuple(
            Pronunciation(units, round(_WEIGHT * math.log(count / max(counts.values())), 3))
            for units, count in counts.items()
        )
    return replace(model, inventory=replace(model.inventory, lexicon=lexicon))
