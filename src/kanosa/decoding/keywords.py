"""The keyword search: where in free speech each keyword fits best, and how well."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.confidence.features import Circumstances
from kanosa.confidence.garbage import GARBAGE, FillerScorer, with_garbage_word
from kanosa.confidence.verification import Verifier, probability
from kanosa.decoding.keyword_lexicon import PronouncedKeyword
from kanosa.hmm.alignment import align
from kanosa.hmm.viterbi import GraphDecoder
from kanosa.language.network import SILENCE, Tag, WordArc, WordNetwork
from kanosa.model.compiling import compile_networks
from kanosa.model.model import Model

CONTEXT_SECONDS = 0.1
"""How much sound after a keyword is needed to verify it."""

_CONTEXT_BEFORE_SECONDS = 0.5
_NEVER = -1e6
_CREDIBLE_WITHIN = 3.0  # Log odds. A rival that is this much less likely counts by half.


class Candidate(NamedTuple):
    """A place where a keyword may have been said."""

    keyword: int
    start: int
    stop: int
    """Its first frame, and the one after its last."""
    gain: float
    """Its score above the filler's."""

    def overlaps(self, other: Candidate) -> bool:
        """Tell whether the two share a third of the shorter one."""
        shared = min(self.stop, other.stop) - max(self.start, other.start)
        return 3 * shared > min(self.stop - self.start, other.stop - other.start)

    def times(self, frame_times: Floats, period: float) -> tuple[float, float]:
        """Return its start and its end in seconds."""
        start, last = frame_times[[self.start, self.stop - 1]].tolist()
        return round(start, 3), round(last + period, 3)


class KeywordScores(NamedTuple):
    """What the keyword search keeps of each frame."""

    times: Floats
    levels: Floats
    garbage: Floats
    states: Floats
    """(frames, the graph's states): log scores less the filler's, whose column is last and 0."""
    filler: Floats

    def since(self, frame: int) -> KeywordScores:
        """Return the frames from this one on."""
        return KeywordScores(*(field[frame:] for field in self))

    def followed_by(self, later: KeywordScores) -> KeywordScores:
        """Return these frames and the later ones."""
        return KeywordScores(*map(np.concatenate, zip(self, later, strict=True)))


class KeywordGraph:
    """The keyword-filler network (Rose and Paul, 1990): garbage, one of the keywords, garbage.

    Each keyword has its own final node, so that one search finds the best place of them all.
    """

    def __init__(self, model: Model, keywords: Sequence[PronouncedKeyword]) -> None:
        self.keywords = keywords
        words = dict.fromkeys(word for keyword in keywords for word in keyword.words)
        names = {word: f"({number})" for number, word in enumerate(words)}
        lexicon = {name: word for word, name in names.items()}
        lexicon[SILENCE] = model.inventory.lexicon[SILENCE]
        phrases = [[names[word] for word in keyword.words] for keyword in keywords]
        # One network holds them all, and each has its own for aligning it.
        networks = [_amid_garbage(phrases), *(_amid_garbage([phrase]) for phrase in phrases)]
        inventory, transitions = with_garbage_word(model, replace(model.inventory, lexicon=lexicon))
        graphs, symbols, self._layout = compile_networks(networks, inventory, transitions)
        self._graph, *self._own_graphs = graphs
        self._tags = np.array([int(each.text) if isinstance(each, Tag) else -1 for each in symbols])
        self._garbage = symbols.index(GARBAGE)
        self._period = model.acoustic.front_end.frame_seconds

    def scores(
        self, model: Model, verifier: Verifier, frames: Floats, times: Floats, levels: Floats
    ) -> KeywordScores:
        """Score the frames for the states of all the keywords."""
        garbage = verifier.garbage.scores(frames)
        scorer = FillerScorer.in_garbage_word(model)
        scores = scorer.log_scores(verifier.amid_speech(frames, garbage), self._graph.states)
        filler = scores[:, -1].copy()
        return KeywordScores(times, levels, garbage, scores - filler[:, None], filler)

    def candidates(
        self, scores: KeywordScores, begin: int = 0, until: int | None = None
    ) -> list[Candidate]:
        """Return the best place for each keyword that has room between these two frames."""
        padded = _between_garbage(scores.states[begin:until])
        search = GraphDecoder(self._graph, n_best=len(self.keywords)).start()
        paths, found = search.feed(padded, np.array([len(padded)])), []
        for total, steps in zip(paths.scores[0].tolist(), paths.steps, strict=True):
            if total > _NEVER / 10:
                tags = self._tags[steps["label"]]
                end, start = tags.argmax(), (steps["label"] == self._garbage).argmax()
                gain = float(steps["score"][end] - steps["score"][start])
                first, stop = (begin + int(steps["frame"][at]) - 1 for at in (start, end))
                found.append(Candidate(int(tags[end]), first, stop, gain))
        return found

    def features(
        self, verifier: Verifier, scores: KeywordScores, candidate: Candidate, choices: float = 1
    ) -> Floats:
        """Align a candidate state by state, and return its row of confidence features."""
        first = max(candidate.start - round(_CONTEXT_BEFORE_SECONDS / self._period), 0)
        rows = slice(first, candidate.stop + round(CONTEXT_SECONDS / self._period))
        start, stop = candidate.start - first, candidate.stop - first
        # The keyword must take the candidate's frames, and garbage those round them.
        forced = np.full_like(scores.states[rows], _NEVER)
        forced[start:stop, :-1] = scores.states[candidate.start : candidate.stop, :-1]
        forced[:start, -1] = forced[stop:, -1] = 0
        scorer = _ScoresAsFrames(self._graph.states)
        padded = align(self._own_graphs[candidate.keyword], scorer, _between_garbage(forced))
        assert padded
        alignment = padded._replace(
            states=padded.states[1:-1],
            origins=padded.origins[1:-1],
            frame_scores=padded.frame_scores[1:-1] + scores.filler[rows],
        )
        frames = verifier.frame_evidence(
            alignment, self._layout, scores.garbage[rows], scores.levels[rows]
        )
        keyword = self.keywords[candidate.keyword]
        about = Circumstances(choices=choices, takes=keyword.takes, is_foreign=keyword.is_foreign)
        return verifier.features(frames, np.array([[0, start, stop, len(forced)]]), [about])


def contested(log_odds: Mapping[Candidate, float], scale: float) -> dict[Candidate, float]:
    """Lower the log odds of each candidate by what it loses to a credible rival for its sound."""

    def loss(own: Candidate) -> float:
        losses = (
            probability(np.array(min(theirs - log_odds[own] + _CREDIBLE_WITHIN, theirs)))
            * (other.gain - own.gain)
            for other, theirs in log_odds.items()
            if other.overlaps(own)
        )
        return scale * float(max(losses, default=-math.inf))

    return {candidate: own - loss(candidate) for candidate, own in log_odds.items()}


class _ScoresAsFrames(NamedTuple):
    """A scorer whose frames are already scores, one column for each of `states`."""

    states: Integers

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        return frames.take(self.states.searchsorted(states), axis=1)


def _between_garbage(scores: Floats) -> Floats:
    """Add a frame at each end that only the garbage, in the last column, can take."""
    padded = np.full((len(scores) + 2, scores.shape[1]), _NEVER, scores.dtype)
    padded[1:-1], padded[[0, -1], -1] = scores, 0
    return padded


def _amid_garbage(phrases: Sequence[Sequence[str]]) -> WordNetwork:
    arcs, finals, free = [WordArc(0, 1, GARBAGE)], {}, 2
    for number, phrase in enumerate(phrases):
        spaced = [each for word in phrase for each in (SILENCE, word)][1:]
        symbols: list[str | Tag] = [*spaced, Tag(str(number)), GARBAGE]
        nodes = [1, *range(free, free := free + len(symbols))]
        arcs += map(WordArc, nodes, nodes[1:], symbols, strict=False)
        finals[nodes[-1]] = 0.0
    return WordNetwork(arcs, finals)
