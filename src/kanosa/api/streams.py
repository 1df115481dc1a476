"""Recognising an endless stream of samples, an utterance at a time."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from kanosa.api.utterances import Utterance
from kanosa.audio.sound import Sound, require_rate, require_short_enough
from kanosa.audio.vad import Portion, VoiceActivityDetector
from kanosa.blas import single_threaded_blas
from kanosa.decoding.results import Result
from kanosa.errors import require

_NOTHING_HEARD = ("silent", "too short")


class Stream:
    """Takes chunks of any size, from one thread at a time. Times count from its start."""

    def __init__(
        self, rate: int, pause: float, begin: Callable[[], Utterance], strictness: float
    ) -> None:
        require_rate(rate)
        require(pause >= 0.1, "the pause must be at least 0.1 s")
        self._rate, self._begin, self._strictness = int(rate), begin, strictness
        self._endpointer = (
            VoiceActivityDetector(self._rate, pause) if math.isfinite(pause) else None
        )
        self._utterance: Utterance | None = None
        self._start, self._count, self._finished = 0.0, 0, False

    def feed(self, samples: ArrayLike) -> list[Result]:
        """The utterances that have ended, be they accepted or refused."""
        require(not self._finished, "this stream is finished; start another")
        if not np.size(samples):
            return []
        chunk = Sound.of(samples, self._rate, whole=False).samples
        if self._endpointer:
            portions = self._endpointer.feed(chunk)
        else:
            require_short_enough(self._count + len(chunk), self._rate)
            self._count += len(chunk)
            portions = iter([Portion(chunk.copy(), 0.0, False)])  # A sound card reuses its buffer.
        with single_threaded_blas:
            return [result for portion in portions for result in self._take(portion)]

    @property
    def partial(self) -> Result:
        """The best guess at the utterance that is under way. Its last words may yet change."""
        require(not self._finished, "this stream is finished; start another")
        if not self._utterance:
            return Result(None, reason="silent")
        with single_threaded_blas:
            return self._reported(self._utterance.guess())

    def finish(self) -> list[Result]:
        """The utterance that was still under way, if there was one."""
        require(not self._finished, "this stream is finished; start another")
        self._finished, last = True, Portion(np.empty(0, np.float32), 0.0, True)
        if endpointer := self._endpointer:
            if endpointer.start and not endpointer.is_speaking:
                return []
            last = Portion(endpointer.rest(), endpointer.start, True)
        with single_threaded_blas:
            return self._take(last)

    def results(self, chunks: Iterable[ArrayLike]) -> Iterator[Result]:
        """Feed it all the chunks, and finish."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.finish()

    def _take(self, portion: Portion) -> list[Result]:
        if len(portion.samples):
            self._utterance, self._start = self._utterance or self._begin(), portion.start
            self._utterance.take(portion.samples)
        if not (portion.is_last and self._utterance):
            return []
        result, self._utterance = self._utterance.final(), None
        return [] if result.reason in _NOTHING_HEARD else [self._reported(result)]

    def _reported(self, result: Result) -> Result:
        return result.later_by(self._start).judged(self._strictness)
