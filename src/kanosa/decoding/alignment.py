"""Forced alignment: when each word of a transcript was said, and whether it was said at all.

A transcript is first aligned as it stands. If some of it then fits poorly, it is aligned again
through a graph in which garbage may take speech that it lacks, and words may be left out.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.confidence.features import Circumstances, FrameEvidence, leftover_speech
from kanosa.confidence.garbage import GARBAGE, FillerScorer, with_garbage_word
from kanosa.confidence.verification import Verifier
from kanosa.corpus.analysis import AnalysedRecording
from kanosa.decoding.results import Alignment
from kanosa.decoding.tiers import TierMaker
from kanosa.decoding.transcripts import word_spans
from kanosa.errors import KanosaError
from kanosa.features.speech import Speech
from kanosa.hmm.alignment import StateAlignment, align, widening_beams
from kanosa.hmm.graph import Graph
from kanosa.language.network import SILENCE, Tag, WordArc, WordNetwork, transcript
from kanosa.model.compiling import Compiled, Layout, compile_networks
from kanosa.model.model import Model

# In log odds: what it costs to depart from the transcript, and then to leave out each word.
_DEPARTURE_COST, _OMISSION_COST = 20.0, 1.0
_OMISSIONS = (1, 4, 16, 64)  # Words that one arc leaves out. Any number is a short sum of these.
_POOR_FITS = {1: 0.005, 3: 0.15}
"""So many words in a row fit poorly if their mean fit is below this. Any word may be slurred."""
_POOR_UNIVERSAL_FIT = 0.6
"""The least mean fit of a sentence under `any`, whose loose phones let a wrong word fit by half."""
_LEAST_COVERAGE = 0.75  # Of the speech, by the transcript's words.
_LEAST_GAP_SECONDS = 1.0
_SHOWN_WORDS, _SHOWN_PROBLEMS = 8, 10


class _Attempt(NamedTuple):
    """One way through a transcript."""

    path: StateAlignment
    layout: Layout
    said: Integers
    """The places in the transcript of the words that the path holds."""
    spans: Integers
    fits: Floats
    gaps: Integers
    """The spans of speech that those words lack."""
    coverage: float


class ForcedAligner:
    """Aligns transcripts with recordings, and gives each word the probability that it is there.

    Words keep the spelling that the transcripts give them; `spellings` has the model's.
    """

    def __init__(self, model: Model, spellings: Mapping[str, str]) -> None:
        self._model, self._spellings = model, spellings
        self._verifier, self._tiers = Verifier(model), TierMaker(model)

    def align_all(
        self,
        transcripts: Sequence[Sequence[str]],
        recordings: Iterable[AnalysedRecording | KanosaError],
    ) -> Iterator[Alignment | KanosaError | None]:
        """Align each transcript with its recording. None means that none of it was said there."""
        if not transcripts:
            return
        spelt = [[self._spellings[word] for word in words] for words in transcripts]
        compiled = self._model.compile(list(map(transcript, spelt)))
        rows = zip(compiled.graphs, transcripts, spelt, recordings, strict=True)
        for graph, words, spelling, recording in rows:
            if isinstance(recording, KanosaError):
                yield recording
                continue
            speech = recording.speech
            garbage = self._verifier.garbage.scores(speech.frames)
            attempt = self._as_written(graph, compiled, spelling, speech, garbage)
            if not attempt or _poorly_fitting(attempt.fits).any() or len(attempt.gaps):
                attempt = self._with_departures(spelling, speech, garbage)
            yield self._reported(attempt, words, recording) if attempt else None

    def _as_written(
        self,
        graph: Graph,
        compiled: Compiled,
        words: Sequence[str],
        speech: Speech,
        garbage: Floats,
    ) -> _Attempt | None:
        frames = self._verifier.amid_pauses(speech.frames, garbage)
        beams = widening_beams(self._model.search.beam)
        if not (path := align(graph, FillerScorer.in_pauses(self._model), frames, beams)):
            return None
        is_word = path.labels != compiled.symbols.index(SILENCE)
        return self._attempt(
            path, compiled.layout, is_word, np.arange(len(words)), words, speech, garbage
        )

    def _with_departures(
        self, words: Sequence[str], speech: Speech, garbage: Floats
    ) -> _Attempt | None:
        model = self._model
        network = _forgiving_transcript(words, 1 / model.search.confidence_scale)
        (graph,), symbols, layout = compile_networks(
            [network], *with_garbage_word(model, model.inventory)
        )
        frames = self._verifier.amid_speech(speech.frames, garbage)
        widest = widening_beams(model.search.beam)[-1:]
        if not (path := align(graph, FillerScorer.in_garbage_word(model), frames, widest)):
            return None
        passed = [symbols[label] for label in path.labels.tolist()]
        is_word = np.array([isinstance(s, str) and s not in (SILENCE, GARBAGE) for s in passed])
        omitted = np.array([int(s.text) if isinstance(s, Tag) else 0 for s in passed])
        said = (is_word + omitted).cumsum()[is_word] - 1
        return (
            self._attempt(path, layout, is_word, said, words, speech, garbage)
            if len(said)
            else None
        )

    def _attempt(
        self,
        path: StateAlignment,
        layout: Layout,
        is_word: Array,
        said: Integers,
        words: Sequence[str],
        speech: Speech,
        garbage: Floats,
    ) -> _Attempt:
        frames = self._verifier.frame_evidence(path, layout, garbage, speech.levels)
        spans, takes = word_spans(path, is_word), self._model.takes
        about = [Circumstances(takes=takes.get(words[place], 0)) for place in said.tolist()]
        features = self._verifier.features(frames, spans.repeat(2, axis=1), about)
        if self._model.kind.is_isolated_words:
            # Their calibrator for words leans on each word's rivals, and a transcript has none.
            fits = self._verifier.utterance_probabilities([words[i] for i in said], features)
        else:
            fits = self._verifier.probabilities("word", features)
        return _Attempt(path, layout, said, spans, fits, *self._gaps(frames, spans))

    def _gaps(self, frames: FrameEvidence, spans: Integers) -> tuple[Integers, float]:
        """Return the spans of speech that the words lack, and the share of it that they cover.

        There are no spans if they cover enough.
        """
        period = self._model.acoustic.front_end.frame_seconds
        gaps = np.concatenate(([0], spans.ravel(), [len(frames.scores)])).reshape(-1, 2)
        leftover = np.append(0, leftover_speech(frames).cumsum())
        lacking = np.diff(leftover[gaps])[:, 0] * period
        spoken, is_long = float(np.diff(spans).sum()) * period, lacking > _LEAST_GAP_SECONDS
        coverage = spoken / (spoken + float(lacking[is_long].sum()))
        return gaps[is_long & (coverage < _LEAST_COVERAGE)], coverage

    def _reported(
        self, attempt: _Attempt, words: Sequence[str], recording: AnalysedRecording
    ) -> Alignment:
        (path, layout, said, spans, fits, gaps, coverage), speech = attempt, recording.speech
        found = self._tiers.tiers(
            path, layout, [words[i] for i in said], spans, speech, recording.seconds
        )
        problems = []

        is_said = np.isin(np.arange(len(words)), said) if len(said) < len(words) else None
        for run in _runs(~is_said) if is_said is not None else ():
            problems.append(f"{_quoted(words[run])} was not said")
        for run in _runs(_poorly_fitting(fits)):
            texts, starts, ends = zip(*found.words[run], strict=True)
            problems.append(f"{_quoted(texts)} fits poorly at {starts[0]:.1f} to {ends[-1]:.1f} s")

        is_judged = self._model.is_universal and len(fits) > 1 and not problems
        if is_judged and fits.mean() < _POOR_UNIVERSAL_FIT:
            problems.append("the transcript as a whole fits poorly")

        for start, stop in gaps:
            start, end = speech.times[[start, stop - 1]]
            problems.append(f"the transcript lacks the speech at {start:.1f} to {end:.1f} s")

        if len(problems) > _SHOWN_PROBLEMS:
            problems[_SHOWN_PROBLEMS:] = [f"and {len(problems) - _SHOWN_PROBLEMS:,} more"]
        fit = round(float(fits.sum()) / len(words) * coverage, 3)
        return found._replace(
            word_fits=tuple(fits.round(3).tolist()),
            fit=fit,
            problems=tuple(problems),
            omissions=tuple(np.flatnonzero(np.diff(said, prepend=-1) > 1).tolist()),
        )


def _forgiving_transcript(words: Sequence[str], scale: float) -> WordNetwork:
    """Return the words in order, with a way through garbage that may also leave words out.

    Each place has four nodes: after the last word, before the next, and before and after garbage.
    An omission lies between two stretches of garbage, so that no path can skip far in one frame.
    """
    arcs = []
    for place in range(len(words) + 1):
        arrival, departure, before, after = range(4 * place, 4 * place + 4)
        arcs += [
            WordArc(arrival, departure, SILENCE),
            WordArc(arrival, before, None, -scale * _DEPARTURE_COST),
            WordArc(before, after, GARBAGE),
            WordArc(after, departure, None),
        ]
        if place < len(words):
            arcs.append(WordArc(departure, arrival + 4, words[place]))
        arcs += [
            WordArc(after, before + 4 * count, Tag(str(count)), -scale * _OMISSION_COST * count)
            for count in _OMISSIONS
            if place + count <= len(words)
        ]
    return WordNetwork(arcs, {4 * len(words) + 1: 0.0})


def _poorly_fitting(fits: Floats) -> Array:
    """Tell for each word whether it lies in a run of words that fit poorly."""
    is_poor = np.zeros(len(fits), bool)
    for count, least in _POOR_FITS.items():
        window = np.ones(min(count, len(fits)))
        is_poor_run = np.convolve(fits, window, "valid") < least * len(window)
        is_poor |= np.convolve(is_poor_run, window) > 0
    return is_poor


def _runs(flags: Array) -> Iterator[slice]:
    """Yield each run of true flags."""
    for flag, group in (
        groupby(range(len(flags)), flags.tolist().__getitem__) if flags.any() else ()
    ):
        if flag:
            places = list(group)
            yield slice(places[0], places[-1] + 1)


def _quoted(words: Sequence[str]) -> str:
    if len(words) <= _SHOWN_WORDS:
        return f'"{" ".join(words)}"'
    return f'"{" ".join(words[:4])} … {" ".join(words[-3:])}" ({len(words):,} words)'
