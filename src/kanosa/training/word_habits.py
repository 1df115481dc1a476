"""How each word was said in training: in which of its pronunciations, and for how long."""

import math
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE
from kanosa.model.model import Model
from kanosa.training.course import Traced

_LEAST_TAKES = 3
_USUAL_SPREAD, _PRIOR_TAKES = 0.3, 5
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


def with_learnt_durations(model: Model, traced: Traced) -> Model:
    lengths = defaultdict(list)
    for trace in filter(None, traced.traces):
        for label, frames in zip(
            trace.labels[1:].tolist(), np.diff(trace.ends).tolist(), strict=True
        ):
            if (word := traced.marks[label]) != SILENCE:
                lengths[str(word)].append(math.log(frames))

    def habit(logs: list[float]) -> tuple[float, float]:
        scatter = len(logs) * float(np.var(logs)) + _PRIOR_TAKES * _USUAL_SPREAD**2
        return round(float(np.mean(logs)), 3), round(
            math.sqrt(scatter / (len(logs) + _PRIOR_TAKES)), 3
        )

    durations = {word: habit(logs) for word, logs in lengths.items() if len(logs) >= _LEAST_TAKES}
    return replace(model, durations=dict(sorted(durations.items())))
