"""The part of a recording that holds its word, ready for the front end."""

from typing import NamedTuple, Self

import numpy as np

from kanosa.arrays import Floats
from kanosa.audio.endpoints import Span, find_speech
from kanosa.audio.sound import Sound
from kanosa.errors import KanosaError

LEAST_SECONDS = 0.1
MOST_SECONDS = 30.0
MOST_SENTENCE_SECONDS = 120.0
"""In training, which holds every likely state of every frame."""
_MARGIN_SECONDS = 0.15  # Room for what the endpoints missed, and for silence to be learnt.
_LEAST_SPARE_SECONDS = 0.4
_BYSTANDERS = 10 ** (-5 / 10)  # Of the word's power: quieter sounds are not the speaker's.


class NotAWordError(KanosaError):
    """The file is sound, but what it holds is `reason`: silent, too short or too long."""

    def __init__(self, reason: str, detail: str, fix: str = "record it again or remove it") -> None:
        super().__init__(f"is {reason} ({detail}); {fix}")
        self.reason = reason

    @classmethod
    def too_short(cls, seconds: float) -> Self:
        return cls("too short", f"{seconds:.3f} s; a word needs {LEAST_SECONDS} s")

    @classmethod
    def overlong(cls, seconds: float) -> Self:
        detail = f"{seconds:.0f} s, where training takes {MOST_SENTENCE_SECONDS:.0f} s"
        return cls("too long", detail, "cut it and its text at pauses")

    @classmethod
    def silent(cls) -> Self:
        return cls("silent", "too quiet, or no louder than its background")


class Clip(NamedTuple):
    samples: Floats
    start: float
    """Seconds into the recording."""
    speech: Span
    """Seconds into the clip."""


def working_rate(rate: int) -> int:
    """The rate of a model for such recordings. Speech holds little above 8 kHz."""
    return min(max(rate, 8_000), 16_000)


def clip_word(sound: Sound, rate: int) -> Clip:
    """Resample, and cut the pauses round the speech down to a margin."""
    if sound.seconds < LEAST_SECONDS:
        raise NotAWordError.too_short(sound.seconds)
    # Resampling first makes the endpoints the same at whatever rate the word was recorded.
    sound = sound.resampled(rate)
    if (speech := find_speech(sound)) is None:
        raise NotAWordError.silent()
    if (seconds := speech.end - speech.start) > MOST_SECONDS:
        detail = f"{seconds:.0f} s of sound, where a word may last {MOST_SECONDS:.0f} s"
        raise NotAWordError("too long", detail)
    start = max(speech.start - _MARGIN_SECONDS, 0.0)
    samples = sound.samples[round(start * rate) : round((speech.end + _MARGIN_SECONDS) * rate)]
    # A copy, so that the rest of a long recording can be freed.
    return Clip(samples.copy(), start, Span(speech.start - start, speech.end - start))


def closer(clip: Clip, word: Span, rate: int) -> Clip | None:
    """Just the word, if the clip holds much besides, and all of that is quieter: chatter, say."""
    start, end = max(word.start - clip.start - _MARGIN_SECONDS, 0), word.end - clip.start
    first, stop, block = round(start * rate), round((end + _MARGIN_SECONDS) * rate), rate // 20
    inside, outside = clip.samples[first:stop], np.delete(clip.samples, slice(first, stop))
    if len(outside) < _LEAST_SPARE_SECONDS * rate or len(inside) < block:
        return None

    def peak(samples: Floats) -> float:
        return float(samples[: len(samples) // block * block].reshape(-1, block).var(axis=1).max())

    speech = Span(word.start - clip.start - start, end - start)
    return (
        Clip(inside, clip.start + start, speech)
        if peak(outside) < _BYSTANDERS * peak(inside)
        else None
    )
