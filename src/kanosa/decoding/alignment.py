"""When each word, phone and state of a known transcript was said."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.corpus.analysis import AnalysedRecording
from kanosa.decoding.edges import in_seconds, settled
from kanosa.decoding.results import Alignment, Tier
from kanosa.decoding.tracing import Trace, trace
from kanosa.emissions import Scorer
from kanosa.errors import KanosaError
from kanosa.language.network import SILENCE, transcript
from kanosa.model.compiling import Compiled
from kanosa.model.model import Model

_CONTEXTS = re.compile(r"^[^-+]+-(?=.)|(?<=.)\+[^-+]+$")  # In the names of imported triphones.
_LONG_FRAMES, _ASIDE_FRAMES = 4000, 300
_PAUSE_RANK = 0.98  # The share of states that a patient pause fits each frame better than.


def align(
    model: Model,
    spellings: Mapping[str, str],
    transcripts: Sequence[Sequence[str]],
    recordings: Iterable[AnalysedRecording | KanosaError],
) -> Iterator[Alignment | KanosaError | None]:
    """Words keep the spelling that the transcripts give them; `spellings` has the model's.

    None stands for a recording that does not fit its transcript.
    """
    if not transcripts:
        return
    compiled = model.compile([transcript([spellings[w] for w in words]) for words in transcripts])
    tiers, emissions = _Tiers(model, compiled), model.acoustic.emissions
    pauses = [model.inventory.units[units[0]] for units, _ in model.inventory.lexicon[SILENCE]]
    patient = _Patient(emissions, [state for pause in pauses for state in pause.states])
    for graph, words, heard in zip(compiled.graphs, transcripts, recordings, strict=True):
        if isinstance(heard, KanosaError):
            yield heard
            continue
        frames = heard.speech.frames
        path = trace(graph, emissions, frames, model.search.beam)
        if len(frames) > _LONG_FRAMES and len(graph.states) * (1 - _PAUSE_RANK) > 1:
            path = _around_asides(path, trace(graph, patient, frames, model.search.beam))
        yield tiers(path, words, heard) if path else None


class _Patient(NamedTuple):
    """A long transcript may lack an aside. Unless a pause can wait that out, paths spend the words
    that follow on it, and the right one falls out of the beam."""

    emissions: Scorer
    pause_states: list[int]

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        scores = self.emissions.log_scores(frames, states)
        rank, pauses = int(_PAUSE_RANK * len(states)), np.isin(states, self.pause_states)
        scores[:, pauses] = np.maximum(scores[:, pauses], np.partition(scores, rank)[:, [rank]])
        return scores


def _around_asides(plain: Trace | None, patient: Trace | None) -> Trace | None:
    """The plain path has the truer edges, unless it went astray."""
    if plain and patient and np.abs(plain.ends - patient.ends).max() < _ASIDE_FRAMES:
        return plain
    return patient or plain


class _Tiers:
    def __init__(self, model: Model, compiled: Compiled) -> None:
        self._layout, self._pause = compiled.layout, compiled.symbols.index(SILENCE)
        self._names = [
            name.strip() if name in model.inventory.lexicon else _CONTEXTS.sub("", name).strip()
            for name in model.inventory.units
        ]
        self._period, self._whole_words = model.acoustic.front_end.frame_seconds, not model.g2p

    def __call__(self, path: Trace, words: Sequence[str], heard: AnalysedRecording) -> Alignment:
        layout, said = self._layout, np.flatnonzero(path.labels != self._pause)
        loose = np.column_stack(
            (path.ends[said - 1], path.ends[said])
        )  # A pause always comes first.
        stays = np.column_stack((path.starts, np.append(path.starts[1:], path.ends[-1])))
        link = path.ends.searchsorted(path.starts, side="right")
        spoken = np.flatnonzero(path.labels[link] != self._pause)
        stays, origins, word = stays[spoken], path.origins[spoken], said.searchsorted(link[spoken])

        models = layout.model[origins]
        firsts = np.flatnonzero(np.append(True, models[1:] != models[:-1])[: len(models)])
        phones = np.column_stack((stays[firsts, 0], stays[np.append(firsts[1:], 0) - 1, 1]))
        # A word's first and last phones keep a frame each, however quiet they are.
        spans = settled(loose, heard.speech.levels, self._whole_words)
        numbers = np.arange(len(said))
        first, last = word[firsts].searchsorted(numbers), word[firsts].searchsorted(numbers + 1) - 1
        spans[:, 0] = np.minimum(spans[:, 0], phones[first, 1] - 1)
        spans[:, 1] = np.maximum(spans[:, 1], phones[last, 0] + 1)
        phones[first, 0], phones[last, 1] = spans.T
        stays[firsts[first], 0], stays[np.append(firsts, len(stays))[last + 1] - 1, 1] = spans.T
        stays = stays.clip(spans[word, :1], spans[word, 1:])
        kept = stays[:, 0] < stays[:, 1]

        names = [self._names[unit] for unit in layout.unit[origins[firsts]].tolist()]
        positions = map(str, (layout.position[origins[kept]] + 1).tolist())
        edges = in_seconds(np.concatenate((spans, phones, stays[kept])), heard.speech, self._period)
        tier = Tier([*words, *names, *positions], *edges)
        one, two = len(words), len(words) + len(names)
        states = Tier(tier.labels[two:], tier.starts[two:], tier.ends[two:])
        return Alignment(round(heard.seconds, 3), tier[:one], tier[one:two], states)
