"""How each word was said in training: in which of its pronunciations, and for how long."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kanosa.decoding.tracing import Trace
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE
from kanosa.model.compiling import Layout
from kanosa.model.inventory import Inventory
from kanosa.model.model import Model
from kanosa.model.unit_network import SymbolTable

Habits = dict[str, Any]
"""As JSON: how often each word was `said` in each way, and the `lengths` of its takes."""

_LEAST_TAKES = 3
_USUAL_SPREAD, _PRIOR_TAKES = 0.3, 5
_PRIOR_COUNT = 1.0
_WEIGHT = 5.0  # Against the scores of frames, which repeat each other's evidence.


def habits_in(
    traces: Sequence[Trace], layout: Layout, symbols: SymbolTable, inventory: Inventory
) -> Habits:
    names, said = list(inventory.units), Counter[str]()
    lengths = defaultdict[str, list[int]](list)
    for trace in traces:
        firsts = np.flatnonzero(np.diff(layout.model[trace.origins], prepend=-1))
        units = [names[unit] for unit in layout.unit[trace.origins[firsts]].tolist()]
        stops = trace.starts[firsts].searchsorted(trace.ends).tolist()
        frames = np.diff(trace.ends).tolist()
        for label, start, stop, length in zip(
            trace.labels[1:].tolist(), stops, stops[1:], frames, strict=False
        ):
            if (word := str(symbols[label])) != SILENCE:
                lengths[word].append(length)
                if len(inventory.lexicon[word]) > 1:
                    said["\t".join([word, *units[start:stop]])] += 1
    return {"said": dict(said), "lengths": dict(lengths)}


def with_habits(model: Model, habits: Iterable[Habits]) -> Model:
    said, lengths = Counter[str](), defaultdict[str, list[int]](list)
    for own in habits:
        said.update(own["said"])
        for word, frames in own["lengths"].items():
            lengths[word] += frames

    def likelihoods(word: str, ways: Sequence[Pronunciation]) -> tuple[Pronunciation, ...]:
        counts = {u: said["\t".join([word, *u])] + _PRIOR_COUNT * math.exp(p) for u, p in ways}
        return tuple(
            Pronunciation(units, round(_WEIGHT * math.log(count / max(counts.values())), 3))
            for units, count in counts.items()
        )

    def duration(frames: list[int]) -> tuple[float, float]:
        logs = np.log(frames)
        scatter = len(logs) * float(logs.var()) + _PRIOR_TAKES * _USUAL_SPREAD**2
        return round(float(logs.mean()), 3), round(
            math.sqrt(scatter / (len(logs) + _PRIOR_TAKES)), 3
        )

    lexicon = {
        word: likelihoods(word, ways) if len(ways) > 1 and word != SILENCE else ways
        for word, ways in model.inventory.lexicon.items()
    }
    durations = {w: duration(own) for w, own in sorted(lengths.items()) if len(own) >= _LEAST_TAKES}
    return replace(model, inventory=replace(model.inventory, lexicon=lexicon), durations=durations)
