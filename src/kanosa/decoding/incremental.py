"""Decoding a sentence while its samples come, with partial results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kanosa.adaptation.vtln import OnlineWarpEstimate
from kanosa.arrays import Floats
from kanosa.audio.pieces import Cutter, Piece
from kanosa.corpus.analysis import unheard
from kanosa.decoding.results import Result
from kanosa.features.speech import Speech, analyse
from kanosa.hmm.viterbi import ViterbiSearch

if TYPE_CHECKING:
    from kanosa.decoding.continuous import ContinuousDecoder

_UNSETTLED_FRAMES = 5  # The last ones lack the neighbours that their deltas need.


class IncrementalSession:
    """The search takes each piece of speech once it is whole, as it would in a file.

    For partial results, a copy of the search runs ahead through the unfinished piece.
    """

    def __init__(self, decoder: ContinuousDecoder, rate: int, voice: OnlineWarpEstimate) -> None:
        self._unwarped = self._decoder = decoder
        self._voice = voice
        self._factor: float | None = None
        self._cutter = Cutter(rate, decoder.model.acoustic.front_end.rate)
        self._search, self._pieces = decoder.graph_decoder.start(), list[Speech]()
        self._ahead: ViterbiSearch | None = None
        self._ahead_times: Floats = np.empty(0)  # Of the frames that the copy has taken.
        self._ahead_began_at = 0

    def feed(self, samples: Floats) -> list[Result]:
        """Search the pieces that these samples complete. No result is final before `finish`."""
        self._advance(self._cutter.feed(samples))
        return []

    def partial(self) -> Result:
        """Return the best words so far, which need not be a whole sentence."""
        search, parts = self._search, self._pieces
        for speech in self._analysed(self._cutter.unfinished(), is_final=False):
            count = max(len(speech.frames) - _UNSETTLED_FRAMES, 1)
            settled = Speech(*(field[:count] for field in speech))
            search, parts = self._run_ahead(settled), [*parts, settled]
        if not parts:
            return Result(None, reason=unheard(self._cutter.seconds).reason)
        scored = self._decoder.scored(Speech.joined(parts))
        return self._decoder.result(search, scored, finished=False)._replace(warp=self._factor)

    def finish(self) -> list[Result]:
        """Return what decoding all the samples at once would give."""
        self._advance(self._cutter.feed(np.empty(0, np.float32), last=True))
        if not self._pieces:
            return [Result(None, reason=unheard(self._cutter.seconds).reason)]
        speech = Speech.joined(self._pieces)
        if self._search.can_end():
            result = self._decoder.result(self._search, self._decoder.scored(speech))
        else:  # That tries wider beams.
            result = self._decoder.decode_speech(speech)
        return [result._replace(warp=self._factor)]

    def _advance(self, pieces: Sequence[Piece]) -> None:
        for speech in self._analysed(pieces, is_final=True):
            self._search.advance(self._decoder.scorer, self._decoder.scored(speech).frames)
            self._pieces.append(speech)
            self._ahead = None

    def _analysed(self, pieces: Sequence[Piece], is_final: bool) -> list[Speech]:
        if pieces and not self._pieces:  # As in a file, the first piece decides the warp.
            factor = self._voice.update(pieces[0].samples, is_final)
            if factor != self._factor:
                self._factor, self._decoder = factor, self._unwarped.at_warp(factor)
                self._ahead = None
        acoustic = self._decoder.model.acoustic
        return analyse(pieces, acoustic.front_end, acoustic.frames)

    def _run_ahead(self, speech: Speech) -> ViterbiSearch:
        """Bring the copy of the search up to the end of the unfinished piece.

        As a piece grows its mean and peak get better, and other pauses may be cut from it. So the
        copy starts again if its frames have moved, and whenever the piece has doubled.
        """
        taken, count = len(self._ahead_times), len(speech.times)
        is_same = np.array_equal(self._ahead_times, speech.times[:taken])
        if not (self._ahead and is_same and count <= 2 * self._ahead_began_at):
            self._ahead, self._ahead_began_at, taken = self._search.fork(), count, 0
        self._ahead.advance(self._decoder.scorer, self._decoder.scored(speech).frames[taken:])
        self._ahead_times = speech.times
        return self._ahead
