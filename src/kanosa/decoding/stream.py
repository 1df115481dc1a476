"""The streams that users feed: samples of any type and in chunks of any size, without end."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from kanosa.adaptation.vtln import OnlineWarpEstimate
from kanosa.arrays import Floats
from kanosa.audio.sound import Sound, require_rate, require_short_enough
from kanosa.audio.vad import Portion, VoiceActivityDetector
from kanosa.blas import single_threaded_blas
from kanosa.decoding.interface import Session, UtteranceDecoder
from kanosa.decoding.keyword_lexicon import Keywords
from kanosa.decoding.results import Hit, Result
from kanosa.decoding.spotting import KeywordSpotter
from kanosa.errors import require

_NOTHING_HEARD = ("silent", "too short")
_FINISHED = "this stream is finished; start another"


class Stream:
    """Cuts a stream into utterances at its pauses, and recognises each.

    It is for one thread at a time. Times count from its start.
    """

    def __init__(
        self, decoder: UtteranceDecoder, rate: int, pause: float, strictness: float
    ) -> None:
        require_rate(rate)
        require(pause >= 0.1, "the pause must be at least 0.1 s")
        self._decoder, self._rate, self._strictness = decoder, int(rate), strictness
        self._voice = OnlineWarpEstimate(decoder.vtln)
        self._vad = VoiceActivityDetector(self._rate, pause) if math.isfinite(pause) else None
        self._session: Session[Result] | None = None
        self._start, self._count, self._is_finished = 0.0, 0, False

    def feed(self, samples: ArrayLike) -> list[Result]:
        """Return the utterances that have ended, be they accepted or refused."""
        require(not self._is_finished, _FINISHED)
        chunk = _as_chunk(samples, self._rate)
        if self._vad:
            portions = self._vad.feed(chunk)
        else:
            require_short_enough(self._count + len(chunk), self._rate)
            self._count += len(chunk)
            portions = iter([Portion(chunk.copy(), 0.0, False)])  # A sound card reuses its buffer.
        with single_threaded_blas:
            return [result for portion in portions for result in self._take(portion)]

    @property
    def partial(self) -> Result:
        """The best guess at the utterance that is under way. Its last words may yet change."""
        require(not self._is_finished, _FINISHED)
        with single_threaded_blas:
            guess = self._session.partial() if self._session else None
        return self._reported(guess) if guess else Result(None, reason="silent")

    def finish(self) -> list[Result]:
        """End the stream, and return the utterance that was still under way, if there was one."""
        require(not self._is_finished, _FINISHED)
        self._is_finished, last = True, Portion(np.empty(0, np.float32), 0.0, True)
        if vad := self._vad:
            if vad.start and not vad.is_speaking:
                return []
            last = Portion(vad.rest(), vad.start, True)
        with single_threaded_blas:
            return self._take(last)

    def results(self, chunks: Iterable[ArrayLike]) -> Iterator[Result]:
        """Feed it all the chunks and finish, yielding each result as it comes."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.finish()

    def _take(self, portion: Portion) -> list[Result]:
        if len(portion.samples):
            self._session = self._session or self._decoder.start(self._rate, self._voice)
            self._session.feed(portion.samples)
            self._start = portion.start
        if not (portion.is_last and self._session):
            return []
        results, self._session = self._session.finish(), None
        return [self._reported(each) for each in results if each.reason not in _NOTHING_HEARD]

    def _reported(self, result: Result) -> Result:
        return result.later_by(self._start).judged(self._strictness)


class SpotStream:
    """Spots keywords in a stream. It is for one thread at a time. Times count from its start."""

    def __init__(
        self,
        spotter: KeywordSpotter,
        rate: int,
        spotter_for: Callable[[Keywords, str | None], KeywordSpotter],
    ) -> None:
        require_rate(rate)
        self._rate, self._spotter_for, self._is_finished = int(rate), spotter_for, False
        self._session = spotter.start(self._rate)

    def listen_for(self, keywords: Keywords, language: str | None = None) -> None:
        """Spot other keywords from now on."""
        self._session.listen_for(self._spotter_for(keywords, language))

    def feed(self, samples: ArrayLike) -> list[Hit]:
        """Return the keywords that have been heard to their end."""
        require(not self._is_finished, _FINISHED)
        with single_threaded_blas:
            return self._session.feed(_as_chunk(samples, self._rate))

    def finish(self) -> list[Hit]:
        """End the stream, and return the keywords that were still waiting for later sound."""
        require(not self._is_finished, _FINISHED)
        self._is_finished = True
        with single_threaded_blas:
            return self._session.finish()

    def hits(self, chunks: Iterable[ArrayLike]) -> Iterator[Hit]:
        """Feed it all the chunks and finish, yielding each hit as it comes."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.finish()


def _as_chunk(samples: ArrayLike, rate: int) -> Floats:
    if not np.size(samples):
        return np.empty(0, np.float32)
    return Sound.of(samples, rate, whole=False).samples
