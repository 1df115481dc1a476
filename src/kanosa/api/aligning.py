"""Aligning many recordings, each of which is accounted for."""

from collections.abc import Iterator, Sequence
from itertools import chain

from kanosa.arrays import runs_within
from kanosa.corpus import Recording
from kanosa.corpus.listening import Heard, Source, listen
from kanosa.errors import KanosaError
from kanosa.model.model import Model
from kanosa.search.alignment import align
from kanosa.search.expectation import Vocabulary
from kanosa.search.results import Alignment
from kanosa.workers import Workers

_WORDS_A_TASK = 600
_MOST_WORDS = 40_000


def align_all(
    model: Model, sources: Sequence[Source], texts: Sequence[str], workers: Workers
) -> Iterator[Alignment | KanosaError]:
    vocabulary = Vocabulary(model)
    transcripts = list(map(vocabulary.words_in, texts))
    model, spellings = vocabulary.extended(chain.from_iterable(transcripts))

    def fault(words: Sequence[str]) -> str | None:
        if missing := [word for word in dict.fromkeys(words) if word not in spellings]:
            return "; ".join([*map(vocabulary.fault, missing[:5]), *missing[5:]])
        if len(words) > _MOST_WORDS:
            return f"its transcript passes the limit of {_MOST_WORDS:,} words"
        return None if words else "has no words in its transcript"

    def align_some(run: slice) -> list[Alignment | KanosaError]:
        faults = {index: fault(transcripts[index]) for index in range(run.start, run.stop)}
        sound = [index for index, own in faults.items() if not own]
        listened = listen([sources[index] for index in sound], model.front_end, model.frames)
        outcomes: dict[int, Heard | Alignment | KanosaError] = dict(
            zip(sound, listened, strict=True)
        )
        heard = {index: each for index, each in outcomes.items() if isinstance(each, Heard)}
        aligned = align(model, spellings, [transcripts[i] for i in heard], list(heard.values()))
        for index, outcome in zip(heard, aligned, strict=True):
            if isinstance(outcome, KanosaError):
                faults[index] = str(outcome)
            outcomes[index] = outcome
        return [
            _named(sources[index], own) if own else outcomes[index]  # type: ignore[misc]
            for index, own in faults.items()
        ]

    runs = list(runs_within([len(words) + 1 for words in transcripts], _WORDS_A_TASK))
    return chain.from_iterable(workers.map(align_some, runs, "Aligning"))


def _named(source: Source, fault: str) -> KanosaError:
    return KanosaError(
        f"{source.name if isinstance(source, Recording) else 'the samples'}: {fault}"
    )
