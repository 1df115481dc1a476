"""Pronunciation and duration priors: how each word was said in training, and for how long."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kanosa.hmm.alignment import StateAlignment
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE
from kanosa.model.compiling import Compiled
from kanosa.model.inventory import Inventory
from kanosa.model.model import Model


@dataclass(frozen=True)
class PriorSettings:
    """How counts become priors."""

    pronunciation_count: float = 1.0
    """The lexicon's own probabilities count as so many tokens, so that none is ruled out."""
    pronunciation_weight: float = 5.0
    """It multiplies the log probabilities, as the scores of frames repeat each other's evidence."""
    least_tokens: int = 3
    """A word that was said less often gets no duration prior, since its mean would be chance."""
    usual_spread: float = 0.3
    """The standard deviation of a word's log duration, where its tokens tell nothing else."""
    spread_count: int = 5
    """The usual spread counts as so many tokens, so that a few alike make no narrow prior."""


class WordCounts(NamedTuple):
    """How the words of some utterances were said. The cache stores it as JSON."""

    pronunciations: dict[str, int]
    """The count of each pronunciation, whose key is the word and its units, parted by tabs."""
    durations: dict[str, list[int]]
    """The number of frames in each token of each word."""


def count_words(
    paths: Sequence[StateAlignment], compiled: Compiled, inventory: Inventory
) -> WordCounts:
    """Count the pronunciations and durations along paths, each of which is of one utterance."""
    names, layout = list(inventory.units), compiled.layout
    pronunciations, durations = Counter[str](), defaultdict[str, list[int]](list)
    for path in paths:
        unit_starts = np.flatnonzero(np.diff(layout.model[path.origins], prepend=-1))
        units = [names[unit] for unit in layout.unit[path.origins[unit_starts]].tolist()]
        # The first label ends the opening pause, so each later one has an end before it.
        unit_ranges = pairwise(unit_starts.searchsorted(path.ends).tolist())
        tokens = zip(path.labels[1:].tolist(), np.diff(path.ends).tolist(), strict=True)
        for (label, frames), (first, stop) in zip(tokens, unit_ranges, strict=True):
            if (word := str(compiled.symbols[label])) != SILENCE:
                durations[word].append(frames)
                if len(inventory.lexicon[word]) > 1:
                    pronunciations[_key(word, units[first:stop])] += 1
    return WordCounts(dict(pronunciations), dict(durations))


def with_word_priors(model: Model, counts: Iterable[WordCounts], settings: PriorSettings) -> Model:
    """Weigh each word's pronunciations by their counts, and fit a log-normal to its durations."""
    pronunciations, durations = Counter[str](), defaultdict[str, list[int]](list)
    for own in counts:
        pronunciations.update(own.pronunciations)
        for word, frames in own.durations.items():
            durations[word] += frames

    lexicon = dict(model.inventory.lexicon)
    for word, variants in lexicon.items():
        if len(variants) > 1 and word != SILENCE:
            lexicon[word] = _weighted(word, variants, pronunciations, settings)
    priors = {
        word: _log_normal(frames, settings)
        for word, frames in sorted(durations.items())
        if len(frames) >= settings.least_tokens
    }
    return replace(model, inventory=replace(model.inventory, lexicon=lexicon), durations=priors)


def _key(word: str, units: Sequence[str]) -> str:
    return "\t".join([word, *units])


def _weighted(
    word: str, variants: Sequence[Pronunciation], said: Counter[str], settings: PriorSettings
) -> tuple[Pronunciation, ...]:
    """Give each variant weight * log(its count / the greatest count), so that the best has 0."""
    counts = {
        units: said[_key(word, units)] + settings.pronunciation_count * math.exp(log_probability)
        for units, log_probability in variants
    }
    weight, most = settings.pronunciation_weight, max(counts.values())
    return tuple(
        Pronunciation(units, round(weight * math.log(count / most), 3))
        for units, count in counts.items()
    )


def _log_normal(frames: Sequence[int], settings: PriorSettings) -> tuple[float, float]:
    """Return the mean and the standard deviation of the log durations."""
    logs = np.log(frames)
    scatter = len(logs) * float(logs.var()) + settings.spread_count * settings.usual_spread**2
    spread = math.sqrt(scatter / (len(logs) + settings.spread_count))
    return round(float(logs.mean()), 3), round(spread, 3)
