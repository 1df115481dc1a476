"""From recordings of running speech to their frames, with little of the audio in memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kanosa.arrays import Floats, Ragged
from kanosa.audio.clips import LEAST_SECONDS, Clip, NotAWordError, clip_word
from kanosa.audio.pieces import Piece, cut_up
from kanosa.audio.sound import Sound
from kanosa.corpus.recording import Recording
from kanosa.errors import KanosaError, naming
from kanosa.features import FeatureExtractor
from kanosa.features.speech import Speech, analyse

Source = Recording | Sound

_BATCH_SECONDS = 60


class AnalysedRecording(NamedTuple):
    """The frames of a recording, with its duration."""

    speech: Speech
    seconds: float
    rate: int
    """The rate at which it was recorded, whatever the front end's."""


def unheard(seconds: float) -> NotAWordError:
    """Return the error that says why a recording of this length gave no frames."""
    return NotAWordError.too_short(seconds) if seconds < LEAST_SECONDS else NotAWordError.silent()


def analyse_recordings(
    sources: Sequence[Source], front_end: FeatureExtractor, frames_of: Callable[[Ragged], Ragged]
) -> Iterator[AnalysedRecording | KanosaError]:
    """Yield each source's frames, or the error that it gave, in order.

    Short recordings are analysed together, and long ones a part at a time.
    """
    waiting: list[tuple[list[Speech], Piece]] = []
    finished: list[tuple[list[Speech], float, int] | KanosaError] = []

    def analyse_waiting() -> None:
        analysed = analyse([piece for _, piece in waiting], front_end, frames_of)
        for (parts, _), speech in zip(waiting, analysed, strict=True):
            parts.append(speech)
        waiting.clear()

    def read(source: Source) -> tuple[list[Speech], float, int]:
        parts: list[Speech] = []
        sounds, count = [source] if isinstance(source, Sound) else source.blocks(), 0
        for pieces, cutter in cut_up(sounds, front_end.rate):
            waiting.extend((parts, piece) for piece in pieces)
            count += len(pieces)
            if cutter.seconds > _BATCH_SECONDS:
                analyse_waiting()
        if not count:
            with naming("the samples" if isinstance(source, Sound) else source.name):
                raise unheard(cutter.seconds)
        return parts, cutter.seconds, cutter.given_rate

    seconds = 0.0
    for number, source in enumerate(sources, 1):
        try:
            finished.append(outcome := read(source))
            seconds += outcome[1]
        except KanosaError as error:
            finished.append(error)
        if seconds > _BATCH_SECONDS or number == len(sources):
            analyse_waiting()
            for each in finished:
                yield (
                    each
                    if isinstance(each, KanosaError)
                    else AnalysedRecording(_join_and_clear(each[0]), *each[1:])
                )
            finished, seconds = [], 0.0


def clip_of(source: Source, rate: int) -> Clip:
    """Return the part of a recording that holds its one word, at `rate`."""
    if isinstance(source, Sound):
        return clip_word(source, rate)
    return source.clip(source.read(), rate)


def front_end_frames(front_end: FeatureExtractor, source: Source, is_one_word: bool) -> Floats:
    """Return a recording's frames as the decoder of one word, or of sentences, would have them."""
    if is_one_word:
        return front_end(Ragged.of([clip_of(source, front_end.rate).samples]))[0]
    (analysed,) = analyse_recordings([source], front_end, front_end)
    if isinstance(analysed, KanosaError):
        raise analysed
    return analysed.speech.frames


def _join_and_clear(parts: list[Speech]) -> Speech:
    """Join the parts and empty their list, so that an hour's frames are not held twice."""
    speech = Speech.joined(parts)
    parts.clear()
    return speech
