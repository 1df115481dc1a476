"""From recordings to results, with one search."""

from collections.abc import Iterator, Sequence

from kanosa.arrays import Floats, Ragged
from kanosa.audio.clips import Clip, NotAWordError, clip_word
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording
from kanosa.corpus.analysis import AnalysedRecording, Source, analyse_recordings
from kanosa.corpus.recording import turn_to_read
from kanosa.decoding.isolated import WordSearch
from kanosa.decoding.results import Result
from kanosa.decoding.seconded import Seconded
from kanosa.decoding.sentences import SentenceSearch
from kanosa.decoding.through_noise import through_noise
from kanosa.errors import KanosaError, naming
from kanosa.features import FeatureExtractor

AnySearch = WordSearch | SentenceSearch
Outcome = Result | KanosaError

_SURE = 0.8


def recognized(
    search: AnySearch, sources: Sequence[Source], after: str | None = None
) -> list[Outcome]:
    """Nothing is refused yet."""
    model = search.model
    if isinstance(search, Seconded):
        return [_seconded(search, source) for source in sources]
    if isinstance(search, WordSearch):
        found = _words(search, sources)
    else:
        before, heard = (
            search.words_before(after),
            analyse_recordings(sources, model.acoustic.front_end, model.acoustic.frames),
        )
        found = (
            search(each.speech, before) if isinstance(each, AnalysedRecording) else each
            for each in heard
        )
    return [Result(None, reason=o.reason) if isinstance(o, NotAWordError) else o for o in found]


def _seconded(search: Seconded, source: Source) -> Outcome:
    try:
        sound, second = source if isinstance(source, Sound) else source.read(), search.second
        samples = clip_word(sound, second.model.acoustic.front_end.rate).samples
    except KanosaError as error:
        return Result(None, reason=error.reason) if isinstance(error, NotAWordError) else error
    (heard,) = analyse_recordings(
        [sound], search.model.acoustic.front_end, search.model.acoustic.frames
    )
    if not isinstance(heard, AnalysedRecording):
        return Result(None, reason="silent")
    ranking = second.ranked(second.model.acoustic.frames(Ragged.of([samples])))
    scores = zip(ranking.words[0], ranking.scores[0].tolist(), strict=True)
    return search.combined(search(heard.speech), {text: own for text, own in scores if text})


def _words(search: WordSearch, sources: Sequence[Source]) -> Iterator[Outcome]:
    with turn_to_read([source for source in sources if isinstance(source, Recording)]):
        prepared = [clip_of(source, search.model.acoustic.front_end.rate) for source in sources]
    clips = [each for each in prepared if isinstance(each, Clip)]
    results = _searched(search, clips)
    return (next(results) if isinstance(each, Clip) else each for each in prepared)


def _searched(search: WordSearch, clips: Sequence[Clip]) -> Iterator[Result]:
    frames = search.model.acoustic.frames(Ragged.of([clip.samples for clip in clips]))
    for clip, first in zip(clips, search(frames, [clip.start for clip in clips]), strict=True):
        second = through_noise(search, clip) if first.words and first.confidence < _SURE else None
        yield second if second and second.confidence > first.confidence else first


def clip_of(source: Source, rate: int) -> Clip | KanosaError:
    try:
        if isinstance(source, Sound):
            return clip_word(source, rate)
        sound = source.read()
        with naming(source.name):
            return clip_word(sound, rate)
    except KanosaError as error:
        return error


def frames_of(front_end: FeatureExtractor, source: Source, is_one_word: bool) -> Floats:
    """As the search for one word, or for a sentence, would have them from the front end."""
    if is_one_word:
        found = clip_of(source, front_end.rate)
        if isinstance(found, KanosaError):
            raise found
        return front_end(Ragged.of([found.samples]))[0]
    (heard,) = analyse_recordings([source], front_end, front_end)
    if isinstance(heard, KanosaError):
        raise heard
    return heard.speech.frames
