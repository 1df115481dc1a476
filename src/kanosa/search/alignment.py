"""When each word, phone and state of a known transcript was said."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kanosa.corpus.listening import Heard
from kanosa.errors import KanosaError
from kanosa.language.network import SILENCE, transcript
from kanosa.model.compiling import Compiled
from kanosa.model.model import Model
from kanosa.search.edges import in_seconds, settled
from kanosa.search.results import Alignment, Interval
from kanosa.search.tracing import Trace, trace

_NO_PATH = "does not fit its transcript: it is too short for the words, or they are not its own"


def align(
    model: Model,
    spellings: Mapping[str, str],
    transcripts: Sequence[Sequence[str]],
    recordings: Sequence[Heard],
) -> Iterator[Alignment | KanosaError]:
    """Words keep the spelling that the transcripts give them; `spellings` has the model's."""
    if not transcripts:
        return
    compiled = model.compile([transcript([spellings[w] for w in words]) for words in transcripts])
    tiers, emissions = _Tiers(model, compiled), model.parameters.emissions
    for graph, words, heard in zip(compiled.graphs, transcripts, recordings, strict=True):
        path = trace(graph, emissions, heard.speech.frames, model.search.beam)
        yield tiers(path, words, heard) if path else KanosaError(_NO_PATH)


class _Tiers:
    def __init__(self, model: Model, compiled: Compiled) -> None:
        self._layout, self._pause = compiled.layout, compiled.marks.index(SILENCE)
        self._names = [name.strip() for name in model.inventory.units]
        self._period, self._whole_words = model.front_end.frame_seconds, not model.pronouncer

    def __call__(self, path: Trace, words: Sequence[str], heard: Heard) -> Alignment:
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
        spans, numbers = (
            settled(loose, heard.speech.levels, self._whole_words),
            np.arange(len(said)),
        )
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
        intervals = tuple(map(Interval, [*words, *names, *positions], *edges))
        one, two = len(words), len(words) + len(names)
        return Alignment(
            round(heard.seconds, 3), intervals[:one], intervals[one:two], intervals[two:]
        )
