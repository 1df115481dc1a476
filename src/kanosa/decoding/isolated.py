"""Isolated-word recognition: which one of a model's whole words a recording holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged, members
from kanosa.audio.clips import Clip
from kanosa.audio.pieces import block_powers
from kanosa.confidence.features import Circumstances, FrameEvidence
from kanosa.confidence.garbage import FillerScorer
from kanosa.confidence.verification import Verifier
from kanosa.corpus import Recording
from kanosa.corpus.analysis import Source, clip_of
from kanosa.corpus.recording import turn_to_read
from kanosa.decoding.interface import Outcome, UtteranceDecoder
from kanosa.decoding.results import MOST_ALTERNATIVES, Alternative, Result, Word
from kanosa.decoding.second_hearing import better_hearing, filtered_frames, is_noisy
from kanosa.errors import KanosaError
from kanosa.hmm.alignment import align_sequences
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.viterbi import GraphDecoder, Paths
from kanosa.language.network import SILENCE, one_word_of
from kanosa.model.compiling import Compiled
from kanosa.model.model import Model

_ALWAYS_ACTIVE = 1000  # Nodes: so a small vocabulary is searched exactly.
_SILENT_LEVEL = -40.0  # Decibels from the word.
_SURE = 0.8  # A word with less confidence gets a second hearing.


class NBestList(NamedTuple):
    """Each recording's best words, with the expected ones first. A missing path has the word ""."""

    words: list[list[str]]
    scores: Floats
    """(recordings, n) log likelihoods, which are -inf unless the word is an expected one."""
    rivals: list[str]
    """The best word other than the winner. It need not be an expected one."""
    margins: Floats
    """The winner's log likelihood less that rival's."""


class WordHypotheses(NamedTuple):
    """The winner of each recording, ready to be judged."""

    n_best: NBestList
    spans: Floats
    """(recordings, 2): the winner's first frame, and the one after its last."""
    features: Floats
    """(recordings, confidence features)"""


class IsolatedWordDecoder(UtteranceDecoder):
    """Finds one word between pauses, and the N best rivals.

    The model's other words and its counter-examples compete too, so that they are refused. With
    `among`, only those named there do.
    """

    expects_one_word = True
    pause_seconds = 0.5

    def __init__(
        self,
        model: Model,
        words: Sequence[str],
        alternatives: int = MOST_ALTERNATIVES,
        warp: float | None = None,
        among: Sequence[str] = (),
        verifier: Verifier | None = None,
    ) -> None:
        super().__init__(model, warp, verifier)
        self.words, expected, inventory = words, set(words), model.inventory
        tried = among or (*inventory.words, *inventory.counter_examples)
        rivals = [word for word in tried if word not in expected]
        (graph,), symbols, _ = model.compile([one_word_of(words, rivals)])
        self._expected, self._own_graphs = expected, dict[str, Compiled]()
        self._texts, self._pause = np.array(["", *symbols[1:]], object), symbols.index(SILENCE)
        self._is_expected = np.array([symbol in expected for symbol in symbols])
        self._choices, self._alternatives = len(words) + len(rivals), min(alternatives, len(words))
        pruning = Pruning(most_active=max(_ALWAYS_ACTIVE, len(graph.column) // 4))
        self._decoder = GraphDecoder(graph, [pruning], max(self._alternatives + bool(rivals), 2))
        self._least_frames = max(model.acoustic.transitions.sizes)

    def decode_unwarped(self, sources: Sequence[Source]) -> list[Outcome]:
        """Find each recording's endpoints, and decode all the clips together."""
        with turn_to_read([source for source in sources if isinstance(source, Recording)]):
            prepared = list(map(self._clip_or_error, sources))
        clips = [each for each in prepared if isinstance(each, Clip)]
        results = iter(self._decode_clips(clips) if clips else ())
        return [next(results) if isinstance(each, Clip) else each for each in prepared]

    def opening_of(self, source: Source) -> Floats:
        """Return the clip that holds the word."""
        return clip_of(source, self.model.acoustic.front_end.rate).samples

    def analyse(self, clips: Sequence[Floats]) -> tuple[Ragged, Floats]:
        """Return the frames of each clip's samples, and the loudness of all those frames."""
        frames, front_end = (
            self.model.acoustic.frames(Ragged.of(clips)),
            self.model.acoustic.front_end,
        )
        lead = (front_end.window_samples - front_end.shift_samples) // 2
        powers = [
            block_powers(samples[lead:], front_end.shift_samples)[:count]
            for samples, count in zip(clips, frames.lengths.tolist(), strict=True)
        ]
        return frames, 10 * np.log10(np.concatenate(powers))

    def n_best(self, utterances: Ragged) -> NBestList:
        """Rank the words for each utterance's frames, without judging the winner."""
        return self._ranked(self._prepared(utterances, np.zeros(len(utterances.values)))[0])

    def fits(self, utterances: Ragged, word: str) -> Floats:
        """Return the confidence that each utterance is this word, were there no other to rival it.

        Only the word's own frames count, as if all that lay round them were silence.
        """
        frames, garbage, levels = self._prepared(utterances, np.zeros(len(utterances.values)))
        evidence = self._aligned(frames, garbage, levels, [word] * len(frames))
        evidence = evidence._replace(levels=np.where(evidence.is_word, 0, _SILENT_LEVEL))
        about = [Circumstances(takes=self.model.takes.get(word, 1))] * len(frames)
        features = self.verifier.features(evidence, _word_spans(evidence, frames), about)
        return self.verifier.utterance_probabilities([word] * len(frames), features)

    def hypotheses(
        self, utterances: Ragged, levels: Floats, is_filtered: bool = False
    ) -> WordHypotheses:
        """Rank the words for each utterance's frames, and align and describe each winner."""
        frames, garbage, levels = self._prepared(utterances, levels)
        n_best = self._ranked(frames)
        winners = [own[0] if own[0] in self._expected else self.words[0] for own in n_best.words]
        aligned = self._aligned(frames, garbage, levels, winners)
        margins = (self.model.search.confidence_scale * n_best.margins).tolist()
        circumstances = [
            Circumstances(margin, self._choices, self.model.takes[word], is_filtered=is_filtered)
            for word, margin in zip(winners, margins, strict=True)
        ]
        spans = _word_spans(aligned, frames)
        shrinking = (utterances.lengths / frames.lengths)[:, None]
        features = self.verifier.features(aligned, spans, circumstances)
        return WordHypotheses(n_best, (spans[:, 1:3] - spans[:, :1]) * shrinking, features)

    def results(self, hypotheses: WordHypotheses, starts: Sequence[float]) -> list[Result]:
        """Judge the hypotheses. `starts` has the time at which each one's frames begin."""
        n_best, front_end = hypotheses.n_best, self.model.acoustic.front_end
        # A frame stands for the middle of its window.
        lead_in = (front_end.window_samples - front_end.shift_samples) / 2 / front_end.rate
        times = np.add(starts, lead_in)[:, None] + front_end.frame_seconds * hypotheses.spans
        counts = np.isfinite(n_best.scores[:, : self._alternatives]).sum(axis=1).tolist()
        winners = [words[0] for words in n_best.words]
        best = self.verifier.utterance_probabilities(winners, hypotheses.features)
        scaled = self.model.search.confidence_scale * n_best.scores
        confidences = n_best_probabilities(best, scaled).round(6).tolist()

        results = []
        rows = zip(n_best.words, confidences, counts, times.round(3).tolist(), strict=True)
        for words, own, count, (start, end) in rows:
            if count:
                ranked = tuple(map(Alternative, words[:count], own[:count], strict=True))
                results.append(
                    Result(words[0], own[0], (Word(words[0], start, end, own[0]),), ranked)
                )
            else:
                results.append(Result(None, reason="no word fits"))
        return results

    def _clip_or_error(self, source: Source) -> Clip | KanosaError:
        try:
            return clip_of(source, self.model.acoustic.front_end.rate)
        except KanosaError as error:
            return error

    def _decode_clips(self, clips: Sequence[Clip]) -> list[Result]:
        """Decode each clip and, if noise has left it in doubt, decode it again through a filter."""
        frames, levels = self.analyse([clip.samples for clip in clips])
        hypotheses, acoustic = self.hypotheses(frames, levels), self.model.acoustic
        results = self.results(hypotheses, [clip.start for clip in clips])
        rows = zip(clips, results, frames.with_values(levels), hypotheses.spans, strict=True)
        for index, (clip, first, own, span) in enumerate(rows):
            if first.confidence < _SURE and is_noisy(own, span, acoustic.front_end.frame_seconds):
                speech = filtered_frames(acoustic, clip)
                again = self.hypotheses(Ragged.of([speech.frames]), speech.levels, is_filtered=True)
                (second,) = self.results(again, [speech.times[0]])
                results[index] = better_hearing(first, second)
        return results

    def _prepared(self, utterances: Ragged, levels: Floats) -> tuple[Ragged, Floats, Floats]:
        """Return the frames with their filler scores, their garbage scores and their levels.

        A word that is spoken too fast for its states must still be able to win, so the frames of
        a very short utterance are repeated.
        """
        if utterances.lengths.min() < self._least_frames:
            rows = utterances.with_values(np.arange(len(levels))).stretched_to(self._least_frames)
            utterances, levels = (
                rows.with_values(utterances.values[rows.values]),
                levels[rows.values],
            )
        garbage = self.verifier.garbage.scores(utterances.values)
        frames = self.verifier.amid_pauses(utterances.values, garbage)
        return utterances.with_values(frames), garbage, levels

    def _ranked(self, frames: Ragged) -> NBestList:
        paths = self._decoder.best_paths(FillerScorer.in_pauses(self.model), frames)
        labels = self._word_labels(paths)
        is_expected, rows = self._is_expected[labels], np.arange(len(labels))
        order = rows[:, None], np.argsort(~is_expected, axis=1, kind="stable")
        totals, words = paths.scores[order].clip(-1e30), self._texts[labels[order]]
        rival = 1 + totals[:, 1:].argmax(axis=1)
        scores = np.where(is_expected, paths.scores, -np.inf)[order]
        margins = totals[:, 0] - totals[rows, rival]
        return NBestList(words.tolist(), scores, words[rows, rival].tolist(), margins)

    def _word_labels(self, paths: Paths) -> Integers:
        """Return the label of each path's word, or 0 where there is no path."""
        labels, passed = np.zeros(paths.scores.shape, np.int64), paths.steps.values["label"]
        labels[paths.scores > -np.inf] = passed[passed != self._pause]
        return labels

    def _aligned(
        self, frames: Ragged, garbage: Floats, levels: Floats, winners: Sequence[str]
    ) -> FrameEvidence:
        """Align each utterance with its winner. Those with the same winner go together."""
        scorer, parts, rows = FillerScorer.in_pauses(self.model), [], []
        for word in dict.fromkeys(winners):
            chosen = np.flatnonzero([winner == word for winner in winners])
            rows.append(own := members(frames.offsets, chosen)[1])
            if word not in self._own_graphs:
                self._own_graphs[word] = self.model.compile([one_word_of([word])])
            (graph,), _, layout = self._own_graphs[word]
            alignment = align_sequences(graph, scorer, frames.picked(chosen))
            parts.append(self.verifier.frame_evidence(alignment, layout, garbage[own], levels[own]))
        if len(parts) == 1:
            return parts[0]
        order = np.concatenate(rows).argsort()
        return FrameEvidence(*(np.concatenate(field)[order] for field in zip(*parts, strict=True)))


def _word_spans(evidence: FrameEvidence, utterances: Ragged) -> Integers:
    """Return where each utterance starts, its word starts and stops, and it stops itself."""
    spoken, firsts, stops = (
        np.flatnonzero(evidence.is_word),
        utterances.offsets[:-1],
        utterances.offsets[1:],
    )
    starts, lasts = spoken[spoken.searchsorted(firsts)], spoken[spoken.searchsorted(stops) - 1]
    return np.column_stack((firsts, starts, lasts + 1, stops))


def n_best_probabilities(best: Floats, scaled_scores: Floats) -> Floats:
    """Return the (utterances, n) probabilities of N-best lists, given those of their winners.

    The others keep their odds against the winner, as far as its probability leaves room.
    """
    odds = np.exp(scaled_scores[:, 1:] - scaled_scores[:, :1].clip(-1e300))
    room = (1 - best) / (odds.sum(axis=1) + 1e-12)
    return np.column_stack((best, odds * np.minimum(best, room)[:, None]))
