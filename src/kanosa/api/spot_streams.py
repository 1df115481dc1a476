"""Spotting keywords while the samples come. A file is spotted as a stream, so the two agree."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from kanosa.api.spotting import Keywords, Options
from kanosa.api.voices import Settling
from kanosa.arrays import Floats
from kanosa.audio.pieces import Piece
from kanosa.audio.sound import Sound, require_rate
from kanosa.audio.windows import Pace, Window, Windower
from kanosa.blas import single_threaded_blas
from kanosa.decoding.choosing import contested
from kanosa.decoding.clues import Clues
from kanosa.decoding.keyword_odds import probability
from kanosa.decoding.keywords import Candidate, KeywordSearch
from kanosa.decoding.results import Hit
from kanosa.errors import require
from kanosa.features import Encoder
from kanosa.features.speech import Speech, analyse
from kanosa.model.model import Model

FALSE_ALARMS = 0.5
"""An hour, for each keyword, in running speech."""

_ENCODER_PACE, _PACE = Pace(0.7, 0.64, 0.2), Pace(1.5, 0.6, 0.1)
_WORD_PACE = Pace(0.3, 0.2, 0.3)  # Such a model expects frames that are normalised over one word.
_SETTLED_SECONDS, _SECONDS_A_STATE = 0.1, 0.05
_WARPS_EVERY = 16  # Windows of speech, and more often just after a silence.


def pace_of(model: Model) -> Pace:
    if isinstance(model.acoustic.front_end, Encoder):
        return _ENCODER_PACE
    return _WORD_PACE if model.refusal else _PACE


def step_of(window: Window, model: Model) -> Speech:
    assert window.piece
    (speech,) = analyse([window.piece], model.acoustic.front_end, model.acoustic.frames)
    own = slice(*speech.times.searchsorted((window.start - 1e-4, window.end - 1e-4)))
    return Speech(*(field[own] for field in speech))


class SpotStream:
    """Takes chunks of any size, from one thread at a time. Times count from its start."""

    def __init__(self, keywords: Keywords, rate: int, false_alarms: float | None = None) -> None:
        require_rate(rate)
        self._false_alarms = FALSE_ALARMS if false_alarms is None else false_alarms
        require(0.001 <= self._false_alarms <= 1000, "false alarms must be 0.001 to 1,000 an hour")
        self._ears, self._keywords, self._rate = keywords.ears, keywords, int(rate)
        model = self._ears.model
        model.acoustic.front_end.prepare()
        self._windower = Windower(self._rate, model.acoustic.front_end.rate, pace_of(model))
        self._warp, self._factor = Settling(self._ears.warping), self._ears.warping.fixed
        self._windows_of_speech, self._finished = 0, False
        self._forget()

    def listen_for(self, keywords: Options, language: str | None = None) -> None:
        """Other keywords, from now on."""
        self._keywords = Keywords(self._ears, keywords, language)
        self._forget()

    def feed(self, samples: ArrayLike) -> list[Hit]:
        """The keywords that have been heard to their end."""
        if not np.size(samples):
            return self._take(np.empty(0, np.float32))
        return self._take(Sound.of(samples, self._rate, whole=False).samples)

    def finish(self) -> list[Hit]:
        return self._take(np.empty(0, np.float32), last=True)

    def hits(self, chunks: Iterable[ArrayLike]) -> Iterator[Hit]:
        """Feed it all the chunks, and finish."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.finish()

    def _forget(self) -> None:
        self._recent: list[Floats] = []  # Frames, their times, and their scores.
        self._clues: dict[tuple[int, float, float], Clues | None] = {}

    def _take(self, samples: Floats, last: bool = False) -> list[Hit]:
        require(not self._finished, "this stream is finished; start another")
        self._finished, hits = last, []
        with single_threaded_blas:
            for window in self._windower.feed(samples, last):
                if window.piece:
                    self._hear(window, window.piece)
                else:
                    self._windows_of_speech = 0
                hits += self._settled(window.end if window.piece else math.inf)
            return hits + self._settled(math.inf) if last else hits

    def _hear(self, window: Window, piece: Piece) -> None:
        self._windows_of_speech = count = self._windows_of_speech + 1
        if count.bit_count() == 1 or count % _WARPS_EVERY == 0:
            self._factor = self._warp.hearing(piece.samples)
        search = self._keywords.at(self._factor)
        frames, times, _ = step_of(window, search.background.model)
        if len(frames):
            new = [frames, times, search.scores(frames, self._ears.odds.bonus)]
            self._recent = (
                list(map(np.concatenate, zip(self._recent, new, strict=True)))
                if self._recent
                else new
            )

    def _settled(self, now: float) -> list[Hit]:
        """The hits that no later sound can change. It keeps only the frames that may yet matter."""
        hits, search = [], self._keywords.at(self._factor)
        while self._recent and (found := self._next_hit(search, now)):
            hits.append(found[0])
            self._keep_from(found[1])
        if self._recent:
            reach = 1 + _SECONDS_A_STATE * self._keywords.most_states
            self._keep_from(int(self._recent[1].searchsorted(now - reach)))
        return hits

    def _keep_from(self, frame: int) -> None:
        self._recent = [each[frame:] for each in self._recent]
        if not len(self._recent[1]):
            return self._forget()
        self._clues = {
            key: c for key, c in self._clues.items() if key[1] >= self._recent[1][0] - 0.001
        }
        return None

    def _next_hit(self, search: KeywordSearch, now: float) -> tuple[Hit, int] | None:
        """And the frame after it."""
        (_, times, scores), odds = self._recent, self._ears.odds
        period, judged, bars = self._ears.model.acoustic.front_end.frame_seconds, {}, {}
        for candidate in search.candidates(scores):
            if candidate.gain >= odds.least_gain and (
                clues := self._clues_for(search, candidate, now)
            ):
                judged[candidate] = odds.log_odds(clues)
                bars[candidate] = odds.threshold(clues, self._false_alarms)
        passed = {c: own for c, own in contested(search, judged).items() if own >= bars[c]}
        if not passed:
            return None
        first = min(passed, key=lambda candidate: candidate.stop)
        rivals = [candidate for candidate in passed if candidate.overlaps(first)]
        winner = max(rivals, key=lambda candidate: candidate.gain)
        start, end = winner.times(times, period)
        wait = _SETTLED_SECONDS + _SECONDS_A_STATE * self._keywords.sequels[winner.keyword]
        if end + wait > now:
            return None
        name = self._keywords.names[winner.keyword]
        return Hit(name, start, end, probability(passed[winner])), winner.stop

    def _clues_for(self, search: KeywordSearch, candidate: Candidate, now: float) -> Clues | None:
        frames, times, _ = self._recent
        start, end = candidate.times(times, self._ears.model.acoustic.front_end.frame_seconds)
        if end + _SETTLED_SECONDS > now:
            return None
        if (key := (candidate.keyword, start, end)) not in self._clues:
            self._clues[key] = search.clues(frames, candidate)
        return self._clues[key]
