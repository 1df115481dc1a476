"""Recognising one utterance while its samples come."""

from collections.abc import Sequence
from typing import Protocol, cast

import numpy as np

from kanosa.api.voices import Settling, Voices
from kanosa.arrays import Floats
from kanosa.audio.pieces import Cutter, Piece
from kanosa.audio.sound import Sound
from kanosa.corpus.analysis import unheard
from kanosa.decoding.results import Result
from kanosa.decoding.sentences import MOST_RETRIED, SentenceSearch
from kanosa.features.speech import Speech, analyse
from kanosa.hmm.viterbi import ViterbiSearch

_UNSETTLED_FRAMES = 5  # The last ones lack the neighbours that their deltas need.


class Utterance(Protocol):
    def take(self, samples: Floats) -> None: ...

    def guess(self) -> Result: ...

    def final(self) -> Result:
        """What `recognize` would give for all the samples at once."""


class WordUtterance:
    """A single word is normalised as a whole, so it is heard anew for each guess."""

    def __init__(self, rate: int, voices: Voices, warp: Settling) -> None:
        self._rate, self._voices, self._warp, self._chunks = rate, voices, warp, list[Floats]()

    def take(self, samples: Floats) -> None:
        self._chunks.append(samples)

    def guess(self, is_final: bool = False) -> Result:
        self._chunks, voices = [np.concatenate(self._chunks)], self._voices
        sound = Sound(self._chunks[0], self._rate)
        (result,) = voices.at_warp(self._warp.factor(voices.evidence_in(sound), is_final), [sound])
        assert isinstance(result, Result)
        return result

    def final(self) -> Result:
        return self.guess(is_final=True)


class SentenceUtterance:
    """The search takes each piece once it is whole. A *scout* runs ahead, for partial results."""

    def __init__(
        self, rate: int, voices: Voices, warp: Settling, after: Sequence[str] | None
    ) -> None:
        sentences, self._voices = cast(SentenceSearch, voices.search), voices
        self._rate, self._warp, self._factor = rate, warp, cast(float | None, None)
        self._sentences, self._model, self._after = sentences, sentences.model, after
        self._cutter = Cutter(self._rate, self._model.acoustic.front_end.rate)
        self._search, self._heard = sentences.start(after), list[Speech]()
        self._scout: ViterbiSearch | None = None
        self._scouted: Floats = np.empty(0)  # The times of the frames that it has heard.
        self._scout_began_at = 0

    def _analysed(self, pieces: Sequence[Piece], is_final: bool = False) -> list[Speech]:
        if pieces and not self._heard:  # As in a file, the first piece decides the warp.
            factor = self._warp.hearing(pieces[0].samples, is_final)
            if factor != self._factor:
                self._factor, self._scout = factor, None
                self._sentences = cast(SentenceSearch, self._voices.at(factor))
                self._model = self._sentences.model
        return analyse(pieces, self._model.acoustic.front_end, self._model.acoustic.frames)

    def take(self, samples: Floats, last: bool = False) -> None:
        for speech in self._analysed(self._cutter.feed(samples, last), is_final=True):
            self._search.advance(self._model.acoustic.emissions, speech.frames)
            whole, self._scout = Speech.joined([*self._heard, speech]), None
            is_long = len(whole.times) > MOST_RETRIED
            self._heard = [whole._replace(frames=whole.frames[:0]) if is_long else whole]

    def guess(self) -> Result:
        search, parts = self._search, self._heard
        for speech in self._analysed(self._cutter.unfinished()):
            count = max(len(speech.frames) - _UNSETTLED_FRAMES, 1)
            # As a piece grows, its mean and peak get better, and other pauses may be cut from it.
            is_same = np.array_equal(self._scouted, speech.times[:count][: len(self._scouted)])
            if not (self._scout and is_same and count <= 2 * self._scout_began_at):
                self._scout = self._search.fork()
                self._scouted = np.empty(0)
                self._scout_began_at = count
            self._scout.advance(
                self._model.acoustic.emissions, speech.frames[len(self._scouted) : count]
            )
            search, self._scouted = self._scout, speech.times[:count]
            parts = [*parts, Speech(*(field[:count] for field in speech))]
        if not parts:
            return Result(None, reason=unheard(self._cutter.seconds).reason)
        return self._sentences.result(search, Speech.joined(parts), finished=False)._replace(
            warp=self._factor
        )

    def final(self) -> Result:
        self.take(np.empty(0, np.float32), last=True)
        if not self._heard:
            return Result(None, reason=unheard(self._cutter.seconds).reason)
        return self._sentences.finish(self._search, self._heard[0], self._after)._replace(
            warp=self._factor
        )
