"""Aligning many recordings, each of which is accounted for."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from kanosa.arrays import runs_within
from kanosa.corpus import Recording
from kanosa.corpus.analysis import Source, analyse_recordings
from kanosa.decoding.alignment import ForcedAligner
from kanosa.decoding.boundary_refinement import needs_refining, refine_boundaries
from kanosa.decoding.results import Alignment
from kanosa.decoding.user_lexicon import UserLexicon
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.errors import KanosaError
from kanosa.model.model import Model
from kanosa.workers import Workers

_NO_PATH = "does not fit its transcript: it is too short for the words, or they are not its own"
_MANY_WORDS = 3000  # Their frames need the room.
_WORDS_A_TASK = 600
_MOST_WORDS = 40_000


def align_all(
    model: Model,
    sources: Sequence[Source],
    texts: Sequence[str],
    workers: Workers,
    language: str | None = None,
    lexicon: Path | None = None,
) -> Iterator[Alignment | KanosaError]:
    """Return, for each recording in order, the alignment of its text or why there is none.

    Words are said as `lexicon` has them, or else as `language` or the model spells them.
    """
    model.acoustic.front_end.prepare()
    vocabulary = Vocabulary(model, language)
    transcripts = list(map(vocabulary.words_in, texts))
    words = list(dict.fromkeys(chain.from_iterable(transcripts)))
    own = UserLexicon(lexicon, model, words) if lexicon else None
    listed = {word: word for word in (own.pronunciations if own else ())}
    model, spellings = vocabulary.extended(word for word in words if word not in listed)
    model, spellings = own.added_to(model) if own else model, spellings | listed
    if model.g2p and max(map(len, transcripts), default=0) > _MANY_WORDS:
        model.g2p.pack_up()

    aligner = ForcedAligner(model, spellings)

    def fault(words: Sequence[str]) -> str | None:
        if missing := [word for word in dict.fromkeys(words) if word not in spellings]:
            return "; ".join([*map(vocabulary.fault, missing[:5]), *missing[5:]])
        if len(words) > _MOST_WORDS:
            return f"its transcript passes the limit of {_MOST_WORDS:,} words"
        return None if words else "has no words in its transcript"

    def finished(source: Source, outcome: Alignment | KanosaError) -> Alignment | KanosaError:
        if isinstance(outcome, KanosaError):
            return outcome
        try:
            alignment = refine_boundaries(outcome, source) if needs_refining(model) else outcome
        except KanosaError as error:  # The file has changed since it was first read.
            return error
        return own.relabelled(alignment) if own else alignment

    def align_some(
        task: Sequence[tuple[Source, list[str], str | None]],
    ) -> list[Alignment | KanosaError]:
        sound = [(source, words) for source, words, fault in task if not fault]
        heard = analyse_recordings(
            [source for source, _ in sound], model.acoustic.front_end, model.acoustic.frames
        )
        aligned = aligner.align_all([words for _, words in sound], heard)
        return [
            finished(
                source, (None if fault else next(aligned)) or _named(source, fault or _NO_PATH)
            )
            for source, _, fault in task
        ]

    rows = list(zip(sources, transcripts, map(fault, transcripts), strict=True))
    tasks = [
        rows[run] for run in runs_within([len(words) + 1 for words in transcripts], _WORDS_A_TASK)
    ]
    return chain.from_iterable(workers.spread(align_some, tasks, "Aligning"))


def _named(source: Source, fault: str) -> KanosaError:
    if not isinstance(source, Recording):
        return KanosaError(f"the samples: {fault}")
    # Speakers' segments of one file may have the same times.
    speaker = f" ({source.speaker})" if source.speaker and source.end is not None else ""
    return KanosaError(f"{source.name}{speaker}: {fault}")
