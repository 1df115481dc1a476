"""Recognising samples as they come."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from kanosa.arrays import Floats
from kanosa.audio.pieces import Cutter, Piece
from kanosa.audio.sound import Sound, require_rate, require_short_enough
from kanosa.corpus.listening import unheard
from kanosa.errors import require
from kanosa.features.speech import Speech, analyse
from kanosa.hmm.viterbi import Search
from kanosa.search.results import Result
from kanosa.search.sentences import MOST_RETRIED, SentenceSearch
from kanosa.workers import single_threaded_blas

_UNSETTLED_FRAMES = 5  # The last ones lack the neighbours that their deltas need.


class Stream(ABC):
    """One utterance, fed in chunks of any size. It is for one thread at a time."""

    def __init__(self, rate: int) -> None:
        require_rate(rate)
        self._rate, self._count, self._finished = int(rate), 0, False

    def feed(self, samples: ArrayLike) -> list[Result]:
        """Returns the utterances that have ended: none, as only `finish` ends one."""
        require(not self._finished, "this stream is finished; start another")
        if np.size(samples):
            chunk = Sound.of(samples, self._rate, whole=False).samples
            require_short_enough(self._count + len(chunk), self._rate)
            self._count += len(chunk)
            with single_threaded_blas:
                self._take(chunk.copy())  # A sound card fills the same buffer again.
        return []

    @property
    def partial(self) -> Result:
        """The best guess so far. Its last words may yet change."""
        require(not self._finished, "this stream is finished; start another")
        with single_threaded_blas:
            return self._guess() if self._count else Result(None, reason="too short")

    def finish(self) -> Result:
        """What `recognize` would give for all the samples at once."""
        require(not self._finished, "this stream is finished; start another")
        self._finished = True
        with single_threaded_blas:
            return self._final() if self._count else Result(None, reason="too short")

    @abstractmethod
    def _take(self, samples: Floats) -> None: ...

    @abstractmethod
    def _guess(self) -> Result: ...

    def _final(self) -> Result:
        return self._guess()


class WordStream(Stream):
    """A single word is normalised as a whole, and takes under a millisecond to search."""

    def __init__(self, rate: int, recognize: Callable[[tuple[Floats, int]], Result]) -> None:
        super().__init__(rate)
        self._recognize, self._chunks = recognize, list[Floats]()

    def _take(self, samples: Floats) -> None:
        self._chunks.append(samples)

    def _guess(self) -> Result:
        self._chunks = [np.concatenate(self._chunks)]
        return self._recognize((self._chunks[0], self._rate))


class SentenceStream(Stream):
    """The search takes each piece once it is whole. A *scout* runs ahead, for partial results."""

    def __init__(self, rate: int, sentences: SentenceSearch, after: Sequence[str] | None) -> None:
        super().__init__(rate)
        self._sentences, self._model, self._after = sentences, sentences.model, after
        self._cutter = Cutter(self._rate, self._model.front_end.rate)
        self._search, self._heard = sentences.start(after), list[Speech]()
        self._scout: Search | None = None
        self._scouted: Floats = np.empty(0)  # The times of the frames that it has heard.
        self._scout_began_at = 0

    def _analysed(self, pieces: Sequence[Piece]) -> list[Speech]:
        return analyse(pieces, self._model.front_end, self._model.frames)

    def _take(self, samples: Floats, last: bool = False) -> None:
        for speech in self._analysed(self._cutter.feed(samples, last)):
            self._search.hear(self._model.parameters.emissions, speech.frames)
            whole, self._scout = Speech.joined([*self._heard, speech]), None
            is_long = len(whole.times) > MOST_RETRIED
            self._heard = [whole._replace(frames=whole.frames[:0]) if is_long else whole]

    def _guess(self) -> Result:
        search, parts = self._search, self._heard
        for speech in self._analysed(self._cutter.unfinished()):
            count = max(len(speech.frames) - _UNSETTLED_FRAMES, 1)
            # As a piece grows, its mean and peak get better, and other pauses may be cut from it.
            is_same = np.array_equal(self._scouted, speech.times[:count][: len(self._scouted)])
            if not (self._scout and is_same and count <= 2 * self._scout_began_at):
                self._scout = self._search.fork()
                self._scouted = np.empty(0)
                self._scout_began_at = count
            self._scout.hear(
                self._model.parameters.emissions, speech.frames[len(self._scouted) : count]
            )
            search, self._scouted = self._scout, speech.times[:count]
            parts = [*parts, Speech(*(field[:count] for field in speech))]
        if not parts:
            return Result(None, reason=unheard(self._cutter.seconds).reason)
        return self._sentences.result(search, Speech.joined(parts), finished=False)

    def _final(self) -> Result:
        self._take(np.empty(0, np.float32), last=True)
        if not self._heard:
            return Result(None, reason=unheard(self._cutter.seconds).reason)
        return self._sentences.finish(self._search, self._heard[0], self._after)
