"""Which of a few options a sentence holds, if any."""

import math
from collections.abc import Sequence

import numpy as np

from kanosa.decoding.keyword_odds import Odds, probability
from kanosa.decoding.keywords import Candidate, KeywordSearch
from kanosa.decoding.results import MOST_ALTERNATIVES, Alternative, Result, Word
from kanosa.features.speech import Speech

_LEAST_SECONDS = 1.0
_SURELY_SAID = 3.0


def ranked(
    search: KeywordSearch, odds: Odds, speech: Speech, names: Sequence[str]
) -> dict[str, tuple[float, Candidate]]:
    """Each option's log odds against none, the best first. `names` has each phrase's option."""
    seconds = len(speech.frames) * search.background.model.acoustic.front_end.frame_seconds
    prior = odds.choosing - math.log(len(set(names)) * max(seconds, _LEAST_SECONDS))
    found = search.candidates(search.scores(speech.frames, odds.bonus))
    judged = {
        c: odds.log_odds(clues) + prior for c in found if (clues := search.clues(speech.frames, c))
    }
    best: dict[str, tuple[float, Candidate]] = {}
    for candidate, log_odds in sorted(contested(search, judged).items(), key=lambda pair: -pair[1]):
        best.setdefault(names[candidate.keyword], (log_odds, candidate))
    return best


def chosen(search: KeywordSearch, odds: Odds, speech: Speech, names: Sequence[str]) -> Result:
    best = ranked(search, odds, speech, names)
    period = search.background.model.acoustic.front_end.frame_seconds
    if not best:
        return Result(None, reason="too short")

    # Where two were surely said, in different places, the clearer is no more the answer.
    (_, winner), *_ = best.values()
    levels = np.array([log_odds for log_odds, _ in best.values()])
    apart = [log_odds for log_odds, other in best.values() if not other.overlaps(winner)]
    if (rival := max(apart, default=-math.inf)) > _SURELY_SAID:
        levels = levels.clip(max=rival)
    shares = np.exp(levels - np.logaddexp.reduce([0, *levels])).round(6).tolist()
    guesses = tuple(map(Alternative, best, shares))[:MOST_ALTERNATIVES]
    word = Word(guesses[0].text, *winner.times(speech.times, period), shares[0])
    return Result(word.word, shares[0], (word,), guesses)


def contested(search: KeywordSearch, judged: dict[Candidate, float]) -> dict[Candidate, float]:
    """The log odds of each, less what it loses by to a credible rival for the same sound."""
    scale = search.background.model.search.confidence_scale

    def loss(own: Candidate) -> float:
        rivals = (
            min(probability(log_odds - judged[own] + _SURELY_SAID), probability(log_odds))
            * (other.gain - own.gain)
            for other, log_odds in judged.items()
            if other.overlaps(own)
        )
        return scale * max(rivals)

    return {candidate: log_odds - loss(candidate) for candidate, log_odds in judged.items()}
