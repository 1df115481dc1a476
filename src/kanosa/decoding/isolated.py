"""Which one word a recording holds, and how likely that is to be right."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.decoding.results import MOST_ALTERNATIVES, Alternative, Result, Word
from kanosa.emissions import Scorer
from kanosa.features.kernels import persistence
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.viterbi import GraphDecoder, Paths
from kanosa.language.network import SILENCE, one_word_of
from kanosa.model.model import Model
from kanosa.model.refusal import Evidence

_ALWAYS_ACTIVE = 1000  # Nodes: so a small vocabulary is searched exactly.
_LAG_SECONDS, _USUAL_PERSISTENCE = 0.03, 0.4  # Frames that far apart share no samples.


class Ranking(NamedTuple):
    """Each recording's best paths, with the expected words first; no path has the word ""."""

    words: list[list[str]]
    scores: Floats
    """-inf unless the word is an expected one."""
    spans: Floats
    """The winner's first frame and end frame."""
    evidence: Evidence
    rivals: list[str]
    """The word that the winner's lead is over. It need not be an expected one."""


class _Weighted(NamedTuple):
    """For frames whose first value is their weight."""

    scorer: Scorer

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        scores: Floats = self.scorer.log_scores(frames[:, 1:], states) * frames[:, :1]
        return scores


class WordSearch:
    """Holds nothing that changes, so threads can share it."""

    can_refuse = True

    def __init__(
        self,
        model: Model,
        words: Sequence[str],
        count: int = MOST_ALTERNATIVES,
        among: Sequence[str] = (),
    ) -> None:
        """It tries all that the model knows, or only what is `among` these."""
        self.model, self.words, inventory = model, words, model.inventory
        # All else that the model knows can only speak against the expected words.
        expected, tried = set(words), among or (*inventory.words, *inventory.counter_examples)
        rivals = [word for word in tried if word not in expected]
        (self._graph,), symbols, _ = model.compile([one_word_of(words, rivals)])
        self._words, self._pause = np.array(["", *symbols[1:]], object), symbols.index(SILENCE)
        self._is_expected = np.array([symbol in expected for symbol in symbols])
        self._solitude = 1 / (len(words) + len(rivals))
        self._pruning = Pruning(most_active=max(_ALWAYS_ACTIVE, len(self._graph.column) // 4))
        self._shown = min(count, len(words))
        self._count = max(self._shown + bool(rivals), 2)
        self._lag = round(_LAG_SECONDS / model.acoustic.front_end.frame_seconds)
        self._least_frames = max(model.acoustic.transitions.sizes)

    def using(self, model: Model) -> "WordSearch":
        """The same search with other emissions, or another front end."""
        other = copy.copy(self)
        other.model = model
        return other

    def __call__(
        self, utterances: Ragged, starts: Sequence[float], weights: Floats | None = None
    ) -> list[Result]:
        """`utterances` holds frames; `starts`, the time of each one's first in its recording."""
        ranking, front_end = self.ranked(utterances, weights), self.model.acoustic.front_end
        # A frame stands for the middle of its window.
        lead_in = (front_end.window_samples - front_end.shift_samples) / 2 / front_end.rate
        times = np.add(starts, lead_in)[:, None] + front_end.frame_seconds * ranking.spans
        counts = np.isfinite(ranking.scores[:, : self._shown]).sum(axis=1).tolist()
        confidences = self._confidences(ranking).round(6).tolist()

        results = []
        rows = zip(ranking.words, confidences, counts, times.round(3).tolist(), strict=True)
        for words, own, count, (start, end) in rows:
            if count:
                ranked = tuple(map(Alternative, words[:count], own))
                spoken = (Word(words[0], start, end, own[0]),)
                results.append(Result(words[0], own[0], spoken, ranked))
            else:
                results.append(Result(None, reason="no word fits"))
        return results

    def _confidences(self, ranking: Ranking) -> Floats:
        """The others keep their odds against the winner, as far as its probability leaves room."""
        scores, refusal = ranking.scores, self.model.refusal
        odds = np.exp(self.model.search.confidence_scale * (scores - scores[:, :1].clip(-1e300)))
        against = odds[:, 1:].sum(axis=1) + 1e-12
        winners = [words[0] for words in ranking.words]
        best = refusal.probabilities(ranking.evidence, winners) if refusal else 1 / (1 + against)
        return np.column_stack(
            (best, odds[:, 1:] * np.minimum(best, (1 - best) / against)[:, None])
        )

    def ranked(self, utterances: Ragged, weights: Floats | None = None) -> Ranking:
        """`weights` say how much each frame counts."""
        frames, refusal = utterances, self.model.refusal
        emissions: Scorer = self.model.acoustic.emissions
        background: Scorer | None = refusal.background if refusal else None
        if weights is not None:
            frames = frames.with_values(np.column_stack((weights, frames.values)))
            emissions, background = _Weighted(emissions), background and _Weighted(background)
        # A word spoken too fast for its states must still be able to win.
        frames = frames.stretched_to(self._least_frames)
        paths = GraphDecoder(self._graph, [self._pruning], self._count).best_paths(
            emissions, frames
        )
        labels, starts, stops, gains = self._spoken(paths)

        is_expected, rows = self._is_expected[labels], np.arange(len(labels))[:, None]
        order = rows, np.argsort(~is_expected, axis=1, kind="stable")
        totals = paths.scores[order].clip(-1e30)
        starts, stops, gains = starts[order][:, 0], stops[order][:, 0], gains[order][:, 0]
        sums = _running_sums(background, frames)
        first, last = frames.offsets[:-1], frames.offsets[1:]
        inside, whole = sums[first + stops] - sums[first + starts], sums[last] - sums[first]
        length = np.maximum(stops - starts, 1)
        if weights is not None:
            counted = np.append(0, frames.values[:, 0].cumsum(dtype=float))
            length = np.maximum(counted[first + stops] - counted[first + starts], 1)
        evidence = Evidence(
            fit=(gains - inside) / length,
            background=inside / length,
            stray=np.maximum((whole - inside) - (totals[:, 0] - gains), 0) / length,
            lead=(totals[:, 0] - totals[:, 1:].max(axis=1)) / length,
            aimlessness=(
                _USUAL_PERSISTENCE - persistence(utterances.values, utterances.offsets, self._lag)
            ).clip(0),
            solitude=np.full(len(length), self._solitude),
        )
        spans = np.column_stack((starts, stops)) * (utterances.lengths / frames.lengths)[:, None]
        scores = np.where(is_expected, paths.scores, -np.inf)[order]
        words = self._words[labels[order]]
        rivals = words[rows[:, 0], 1 + totals[:, 1:].argmax(axis=1)]
        return Ranking(words.tolist(), scores, spans, evidence, rivals.tolist())

    def _spoken(self, paths: Paths) -> tuple[Integers, Integers, Integers, Floats]:
        """Each path's word, its first frame, its end frame and its own score; for no path, 0."""
        steps, found = paths.steps.values, paths.scores > -np.inf
        at = np.flatnonzero(steps["label"] != self._pause)
        # Each word follows a pause, be it of no length, and starts where that ends.
        word, pause = steps[at], steps[at - 1]
        table, gains = np.zeros((3, *found.shape), np.int64), np.zeros(found.shape)
        table[:, found] = word["label"], pause["frame"], word["frame"]
        gains[found] = word["score"] - pause["score"]
        return table[0], table[1], table[2], gains


def _running_sums(scorer: Scorer | None, frames: Ragged) -> Floats:
    if not scorer:
        return np.zeros(len(frames.values) + 1)
    return np.append(0, scorer.log_scores(frames.values, np.zeros(1, np.int64)).cumsum(dtype=float))
