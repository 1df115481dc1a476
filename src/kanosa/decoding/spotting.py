"""Keyword spotting in an endless stream. A file is spotted as a stream, so the two agree."""

import math
from collections.abc import Sequence

import numpy as np

from kanosa.adaptation.vtln import OnlineWarpEstimate
from kanosa.arrays import Floats
from kanosa.confidence.verification import Verifier, probability
from kanosa.decoding.frame_streams import frame_stream
from kanosa.decoding.interface import Decoder
from kanosa.decoding.keyword_lexicon import PronouncedKeyword
from kanosa.decoding.keywords import (
    CONTEXT_SECONDS,
    Candidate,
    KeywordGraph,
    KeywordScores,
    contested,
)
from kanosa.decoding.results import Hit
from kanosa.errors import require
from kanosa.features.encoder import size_of
from kanosa.model.model import Model

FALSE_ALARMS = 0.5
"""How many are put up with by default: an hour, for each keyword, in running speech."""

_SECONDS_A_STATE = 0.05
_DOUBT_SECONDS = 0.6  # A doubtful hit of a whole word waits, as it may be the start of another.
_RIVAL_SECONDS = 0.3  # In short steps, a word's start could pass for another before it has ended.
_WARPS_EVERY = 16  # Windows of speech, and more often just after a silence.


class KeywordSpotter(Decoder[Hit]):
    """Finds each place where a keyword is said, with no more than so many false alarms an hour."""

    def __init__(
        self,
        model: Model,
        keywords: Sequence[PronouncedKeyword],
        false_alarms: float | None = None,
        warp: float | None = None,
        verifier: Verifier | None = None,
    ) -> None:
        super().__init__(model, warp, verifier)
        false_alarms = FALSE_ALARMS if false_alarms is None else false_alarms
        require(0.001 <= false_alarms <= 1000, "false alarms must be 0.001 to 1,000 an hour")
        self.threshold = self.verifier.calibration.false_alarms.threshold(false_alarms)
        self.graph = KeywordGraph(model, keywords)

        # One character stands for each state, so that strings can find one keyword in another.
        numbers, units = model.inventory.numbers, model.inventory.units
        chains = [
            "".join(
                chr(numbers[u]) * len(units[u].states) for word in own.words for u in word[0].units
            )
            for own in keywords
        ]
        sequels = [max(len(b) - b.find(a) - len(a) for b in chains if a in b) for a in chains]
        has_short_steps = size_of(model.acoustic.front_end) == "small"
        least = _RIVAL_SECONDS * (has_short_steps and len(keywords) > 1)
        self.waits = [max(CONTEXT_SECONDS + _SECONDS_A_STATE * n, least) for n in sequels]
        """For each keyword, the seconds in which a longer one that it starts may yet end."""
        self.least_frames = [len(chain) * model.kind.is_isolated_words for chain in chains]
        """By skipping states, a taught word could fit a scrap of sound, such as another's tail."""
        self.memory_seconds = 1.5 + _SECONDS_A_STATE * max(map(len, chains))
        """How far back a keyword that ends now, with its context, may have started."""

    def start(self, rate: int, voice: OnlineWarpEstimate | None = None) -> SpottingSession:
        """Begin a stream, whose times count from now."""
        return SpottingSession(self, rate, voice or OnlineWarpEstimate(self.vtln))


class SpottingSession:
    """After each step of frames, it searches the last few seconds for keywords that have ended."""

    def __init__(self, spotter: KeywordSpotter, rate: int, voice: OnlineWarpEstimate) -> None:
        self._voice, self._factor = voice, spotter.vtln.fixed
        self._steps, self._windows_of_speech = frame_stream(spotter.model, rate, self._warped), 0
        self.listen_for(spotter)

    def listen_for(self, spotter: KeywordSpotter) -> None:
        """Go on with another spotter of the same model, and forget the sound so far."""
        self._spotter = spotter
        self._recent: KeywordScores | None = None
        self._heard_until = -math.inf
        self._log_odds: dict[tuple[int, float, float], float] = {}

    def feed(self, samples: Floats) -> list[Hit]:
        """Return the keywords that have been heard to their end."""
        return self._take(samples, last=False)

    def partial(self) -> Hit | None:
        """Return the hit that would come next if the stream ended with the last whole step."""
        found = self._next_keyword(math.inf)
        return self._hit(*found) if found else None

    def finish(self) -> list[Hit]:
        """Return the keywords that were still waiting for later sound."""
        return self._take(np.empty(0, np.float32), last=True) + self._settled(math.inf)

    def _take(self, samples: Floats, last: bool) -> list[Hit]:
        hits = []
        for speech, end in self._steps.feed(samples, last):
            if not speech:
                self._windows_of_speech = 0
            elif len(speech.frames):
                spotter = self._spotter.at_warp(self._factor)
                new = spotter.graph.scores(spotter.model, spotter.verifier, *speech)
                self._recent = self._recent.followed_by(new) if self._recent else new
            hits += self._settled(end if speech else math.inf)
        return hits

    def _warped(self, samples: Floats) -> Model:
        self._windows_of_speech = count = self._windows_of_speech + 1
        if count.bit_count() == 1 or count % _WARPS_EVERY == 0:
            self._factor = self._voice.update(samples)
        return self._spotter.at_warp(self._factor).model

    def _settled(self, now: float) -> list[Hit]:
        """Return the hits that no later sound can change, and keep the frames that may matter."""
        hits = []
        while found := self._next_keyword(now):
            hits.append(self._hit(*found))
            self._keep_from(found[0].stop)
        self._heard_until = now if math.isfinite(now) else self._heard_until
        if self._recent:
            self._keep_from(
                int(self._recent.times.searchsorted(now - self._spotter.memory_seconds))
            )
        return [hit for hit in hits if hit]

    def _keep_from(self, frame: int) -> None:
        assert self._recent
        recent = self._recent.since(frame)
        self._recent = recent if len(recent.times) else None
        oldest = recent.times.min(initial=np.inf) - 0.001
        self._log_odds = {key: own for key, own in self._log_odds.items() if key[1] >= oldest}

    def _next_keyword(self, now: float) -> tuple[Candidate, float] | None:
        """Return the earliest keyword that later sound cannot change, with its log odds."""
        if not self._recent:
            return None
        spotter, least = self._spotter, self._spotter.verifier.calibration.garbage.least_gain
        ended = [
            candidate
            for candidate in spotter.graph.candidates(self._recent)
            if candidate.gain >= least
            and candidate.stop - candidate.start >= spotter.least_frames[candidate.keyword]
            and self._times(candidate)[1] + CONTEXT_SECONDS <= now
        ]
        # One that is past its time matters only as a rival, and a rival can only lower the odds.
        timely = (each for each in ended if self._due(each, -math.inf) > self._heard_until)
        if all(self._verified(candidate) < spotter.threshold for candidate in timely):
            return None
        judged = {candidate: self._verified(candidate) for candidate in ended}
        log_odds = contested(judged, spotter.model.search.confidence_scale)
        passed = [
            candidate
            for candidate, own in log_odds.items()
            # One that lost when it was due stays lost, though its rival has since been forgotten.
            if own >= spotter.threshold and self._due(candidate, own) > self._heard_until
        ]
        if not passed:
            return None
        first = min(passed, key=lambda candidate: candidate.stop)
        winner = max(filter(first.overlaps, passed), key=lambda candidate: candidate.gain)
        return (winner, log_odds[winner]) if self._due(winner, log_odds[winner]) <= now else None

    def _due(self, candidate: Candidate, log_odds: float) -> float:
        """Return the time by which all the sound that bears on a candidate has been heard."""
        is_doubtful = self._spotter.model.kind.is_isolated_words and log_odds < 0
        waits = self._spotter.waits[candidate.keyword], _DOUBT_SECONDS * is_doubtful
        return float(self._times(candidate)[1] + max(CONTEXT_SECONDS, *waits))

    def _verified(self, candidate: Candidate) -> float:
        """Return a candidate's log odds. The same place is found again after every step."""
        assert self._recent
        if (key := (candidate.keyword, *self._times(candidate))) not in self._log_odds:
            verifier = self._spotter.verifier
            features = self._spotter.graph.features(verifier, self._recent, candidate)
            self._log_odds[key] = float(verifier.log_odds("hit", features)[0])
        return self._log_odds[key]

    def _times(self, candidate: Candidate) -> tuple[float, float]:
        assert self._recent
        period = self._spotter.model.acoustic.front_end.frame_seconds
        return candidate.times(self._recent.times, period)

    def _hit(self, candidate: Candidate, log_odds: float) -> Hit | None:
        """Return the candidate as users get it, or None if it is only a rival."""
        name = self._spotter.graph.keywords[candidate.keyword].name
        confidence = round(float(probability(np.array(log_odds))), 6)
        return None if name is None else Hit(name, *self._times(candidate), confidence)
