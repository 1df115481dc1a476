"""The part of a recording that holds its word, ready for the front end."""

from typing import NamedTuple, Self

from kanosa.arrays import Floats
from kanosa.audio.endpoints import Span, find_speech
from kanosa.audio.sound import Sound
from kanosa.errors import KanosaError

LEAST_SECONDS = 0.1
MOST_SECONDS = 30.0
MOST_SENTENCE_SECONDS = 120.0
"""The longest recording in training, which holds every likely state of every frame."""
_MARGIN_SECONDS = 0.15  # Room for what the endpoints missed, and for silence to be learnt.


class NotAWordError(KanosaError):
    """The file is readable, but what it holds is `reason`: silent, too short or too long."""

    def __init__(self, reason: str, detail: str, fix: str = "record it again or remove it") -> None:
        super().__init__(f"is {reason} ({detail}); {fix}")
        self.reason = reason

    @classmethod
    def too_short(cls, seconds: float) -> Self:
        """Return the error for a recording that is shorter than any word."""
        return cls("too short", f"{seconds:.3f} s; a word needs {LEAST_SECONDS} s")

    @classmethod
    def overlong(cls, seconds: float) -> Self:
        """Return the error for a sentence that is too long to train on."""
        detail = f"{seconds:.0f} s, where training takes {MOST_SENTENCE_SECONDS:.0f} s"
        fix = (
            "cut it at pauses with `kanosa align en CORPUS -o DIR --segments` (for another "
            "language, `any` and --language CODE), and give DIR/segments.csv as the corpus"
        )
        return cls("too long", detail, fix)

    @classmethod
    def silent(cls) -> Self:
        """Return the error for a recording in which no speech was found."""
        return cls("silent", "too quiet, or no louder than its background")


class Clip(NamedTuple):
    """The samples of one word, with a short margin of silence to each side."""

    samples: Floats
    start: float
    """Where the clip starts, in seconds into the recording."""
    speech: Span
    """Where the speech lies, in seconds into the clip."""


def working_rate(rate: int) -> int:
    """Return the rate of a model for recordings at this rate. Speech holds little above 8 kHz."""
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
