"""Which one of a few options an answer holds, if any, in whatever sentence."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from kanosa.arrays import Floats
from kanosa.audio.clips import NotAWordError
from kanosa.audio.pieces import cut_up
from kanosa.audio.sound import Sound
from kanosa.confidence.verification import Verifier, probability
from kanosa.corpus.analysis import Source, unheard
from kanosa.decoding.interface import Outcome, UtteranceDecoder
from kanosa.decoding.keyword_lexicon import KeywordLexicon, PronouncedKeyword, TypedPhrase
from kanosa.decoding.keywords import Candidate, KeywordGraph, contested
from kanosa.decoding.results import MOST_ALTERNATIVES, Alternative, Result, Word
from kanosa.errors import KanosaError
from kanosa.features.speech import Speech, analyse
from kanosa.language.negation import negation_in
from kanosa.model.model import Model

_LONGEST_ANSWER = 120  # Seconds.
_NEGATION_REACH = 1.3  # Seconds between "don't" and "forest" in "don't want to go to the forest".
_AGAINST_NONE = 2.5
"""It turns the calibrator's prior odds that an option is there, 1 in 6 against 5 in 6, into those
against an answer with no option at all, which is 2 in 6."""
_TWO_ANSWERS = 3.0
"""The weight of an answer with two options. It is high, as a wrong branch is worse than a retry."""
_FIRST_NEGATION, _LATER_NEGATION = -1.0, 3.0
"""In log odds, against an option: a negating word is rarer, but likely to come again if it came."""


class ChoiceDecoder(UtteranceDecoder):
    """Chooses the option that was said, unless it was negated or another was said too.

    `language` is that in which the answer may say no.
    """

    def __init__(
        self,
        model: Model,
        lexicon: KeywordLexicon,
        options: Sequence[PronouncedKeyword],
        language: str | None = None,
        warp: float | None = None,
        verifier: Verifier | None = None,
    ) -> None:
        super().__init__(model, warp, verifier)
        self.words = list(dict.fromkeys(each.name for each in options if each.name is not None))
        self._negation = negation_in(language or (model.g2p and model.g2p.language) or "en")
        negations, neutral = (
            _sayable(lexicon, texts, language if model.kind.has_phones else None)
            for texts in (self._negation.words, self._negation.neutral)
        )
        self._negations = range(len(options), len(options) + len(negations))
        self._graph = KeywordGraph(model, [*options, *negations, *neutral])

    def decode_unwarped(self, sources: Sequence[Source]) -> list[Outcome]:
        """Analyse each answer as a whole, and choose."""
        outcomes: list[Outcome] = []
        for source in sources:
            try:
                outcomes.append(self._choose(self.analyse(source)))
            except KanosaError as error:
                outcomes.append(error)
        return outcomes

    def analyse(self, source: Source) -> Speech:
        """Return the frames of an answer. Raise NotAWordError if it is silent or too long."""
        acoustic, pieces = self.model.acoustic, []
        sounds = [source] if isinstance(source, Sound) else source.blocks()
        for own, cutter in cut_up(sounds, acoustic.front_end.rate):
            pieces += own
            if cutter.seconds > _LONGEST_ANSWER:
                raise NotAWordError("too long", f"an answer may last {_LONGEST_ANSWER} s")
        if not pieces:
            raise unheard(cutter.seconds)
        return Speech.joined(analyse(pieces, acoustic.front_end, acoustic.frames))

    def _candidates(self, speech: Speech) -> dict[Candidate, float]:
        """Return the best place of each keyword, and any more of a negation, with its log odds."""
        scores = self._graph.scores(self.model, self.verifier, *speech)
        seconds = len(speech.frames) * self.model.acoustic.front_end.frame_seconds
        exposure, log_odds = choice_exposure(len(self.words), seconds), dict[Candidate, float]()

        def judge(candidate: Candidate, prior: float = 0.0) -> None:
            features = self._graph.features(self.verifier, scores, candidate, exposure)
            log_odds[candidate] = prior + float(self.verifier.log_odds("choice", features)[0])

        def judge_negation(negation: Candidate, prior: float, first: int, stop: int) -> None:
            judge(negation, prior)
            if log_odds[negation] > 0:  # Look for more, as in "not the forest, not the cave".
                for side in ((first, negation.start), (negation.stop, stop)):
                    for again in self._graph.candidates(scores, *side):
                        if again.keyword == negation.keyword:
                            judge_negation(again, _LATER_NEGATION, *side)

        for candidate in self._graph.candidates(scores):
            if candidate.keyword in self._negations:
                judge_negation(candidate, _FIRST_NEGATION, 0, len(speech.frames))
            else:
                judge(candidate)
        return log_odds

    def _choose(self, speech: Speech) -> Result:
        log_odds = contested(self._candidates(speech), self.model.search.confidence_scale)
        places: dict[str, Candidate] = {}
        for candidate in sorted(log_odds, key=lambda each: -log_odds[each]):
            if (name := self._graph.keywords[candidate.keyword].name) is not None:
                places.setdefault(name, candidate)
        if not places:
            return Result(None, reason="too short")

        said = _AGAINST_NONE * np.exp([log_odds[candidate] for candidate in places.values()])
        negated = self._negated(list(places.values()), log_odds, speech.times)
        affirmed = said * (1 - negated) / (1 + said * negated)
        pairs = sum(
            affirmed[i] * affirmed[j] * _TWO_ANSWERS
            for (i, one), (j, other) in combinations(enumerate(places.values()), 2)
            if not one.overlaps(other)
        )
        # The answer holds no option, or just one, or two.
        shares = (affirmed / (1 + affirmed.sum() + pairs)).round(6).tolist()
        names, order = list(places), np.argsort(-affirmed, kind="stable").tolist()
        guesses = tuple(Alternative(names[i], shares[i]) for i in order[:MOST_ALTERNATIVES])
        (name, confidence), period = guesses[0], self.model.acoustic.front_end.frame_seconds
        word = Word(name, *places[name].times(speech.times, period), confidence)
        doubt = None
        if pairs > 1 + affirmed.sum():
            doubt = "ambiguous"
        elif (said * negated / (1 + said)).max() > 0.5:
            doubt = "negated"
        return Result(name, confidence, (word,), guesses, doubt)

    def _negated(
        self, options: Sequence[Candidate], log_odds: Mapping[Candidate, float], times: Floats
    ) -> Floats:
        """Return the probability that each option, if it was said, was negated.

        A negating word goes with the nearest option that was said, on its language's usual side.
        """
        said = probability(np.array([log_odds[option] for option in options]))
        kept = np.ones(len(options))
        starts, ends = (
            times[[(each.start, each.stop - 1)[side] for each in options]] for side in (0, 1)
        )
        for negation in (each for each in log_odds if each.keyword in self._negations):
            within = np.array([option.overlaps(negation) for option in options])
            # It may be a part of an option, as in "don't go", or itself be one.
            chance = float(probability(np.array(log_odds[negation]))) * (1 - said[within]).prod()
            before, after = times[negation.start] - ends, starts - times[negation.stop - 1]
            is_before = before > after
            gaps = np.maximum(before, after)
            reached = ~within & (gaps < _NEGATION_REACH) & (~is_before | self._negation.follows)
            for index in sorted(np.flatnonzero(reached), key=lambda i: (not is_before[i], gaps[i])):
                kept[index] *= 1 - chance
                chance *= 1 - said[index]
        return 1 - kept


def choice_exposure(options: int, seconds: float) -> float:
    """Return how many chances there are for some option to fit somewhere by accident."""
    return options * max(seconds, 1)


def _sayable(
    lexicon: KeywordLexicon, texts: Sequence[str], language: str | None
) -> list[PronouncedKeyword]:
    """Pronounce those of the texts that the model can say. A taught one may know none."""
    keywords = []
    for text in texts:
        with suppress(KanosaError):
            keywords.append(lexicon.pronounce(TypedPhrase(text, language)))
    return keywords
