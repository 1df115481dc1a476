"""Fitting a search to the voice that it hears: by a warp, and by a second pass."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from kanosa.api.hearing import AnySearch, Outcome, frames_of, recognized
from kanosa.arrays import Floats
from kanosa.audio.clips import clip_word
from kanosa.audio.pieces import MOST_SECONDS, Cutter
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording
from kanosa.corpus.analysis import Source
from kanosa.decoding.isolated import WordSearch
from kanosa.decoding.results import Result
from kanosa.errors import KanosaError, require
from kanosa.model.model import Model
from kanosa.model.warping import FACTORS, Warps

_KEPT_EVIDENCE = 0.8  # From one utterance of a stream to the next, so that a new voice is followed.
_LEAST_CONFIDENCE = 0.3
_PASSES = 2


class Warping:
    """How a model's warp is found: never, by the evidence, or as a fixed factor."""

    def __init__(self, model: Model, warp: str | float = "utterance") -> None:
        self._model, self.fixed = model, None if isinstance(warp, str) else float(warp)
        self._warps = None if model.search.vtln == "off" else Warps(model)
        self.chooses = bool(self._warps) and self.fixed is None

    def model_at(self, factor: float | None) -> Model:
        return self._warps.model_at(factor) if self._warps and factor else self._model

    def factor(self, evidence: Floats) -> float | None:
        return self._warps.likeliest(evidence) if self._warps and self.chooses else self.fixed

    def evidence(self, samples: Floats) -> Floats:
        """From a clip or a piece."""
        return self._warps.evidence(samples) if self._warps and self.chooses else no_evidence()


class Voices(Warping):
    """Each warp's search is made once, when it is first needed."""

    def __init__(self, search: AnySearch, warp: str | float = "utterance") -> None:
        super().__init__(search.model, warp)
        self.search, self.at = search, cache(self._at)

    def _at(self, factor: float | None) -> AnySearch:
        return self.search.using(self.model_at(factor)) if self._warps and factor else self.search

    def evidence_in(self, source: Source) -> Floats:
        """From a word, or from the first piece of running speech."""
        rate = self.search.model.acoustic.front_end.rate
        with suppress(KanosaError):  # Recognition meets the same fault, and reports it.
            if self.chooses and isinstance(self.search, WordSearch):
                sound = source if isinstance(source, Sound) else source.read()
                return self.evidence(clip_word(sound, rate).samples)
            if self.chooses:
                sound = source if isinstance(source, Sound) else next(source.blocks())
                opening = sound.samples[: (MOST_SECONDS + 1) * sound.rate]
                for piece in Cutter(sound.rate, rate).feed(opening, last=True):
                    return self.evidence(piece.samples)
        return no_evidence()

    def each_alone(self, sources: Sequence[Source], after: str | None = None) -> list[Outcome]:
        if not self.chooses:
            return self.at_warp(self.fixed, sources, after)
        outcomes: list[Outcome] = []
        for source in sources:
            try:
                source = repeatable(source)
                outcomes += self.at_warp(self.factor(self.evidence_in(source)), [source], after)
            except KanosaError as error:
                outcomes.append(error)
        return outcomes

    def at_warp(
        self, factor: float | None, sources: Sequence[Source], after: str | None = None
    ) -> list[Outcome]:
        return _marked(recognized(self.at(factor), sources, after), factor)

    def factor_of(self, sources: Sequence[Source]) -> float | None:
        return self.factor(sum(map(self.evidence_in, sources), no_evidence()))

    def as_one_speaker(self, sources: Sequence[Source], adapt: bool) -> list[Outcome]:
        from kanosa.adaptation import (
            methods as adaptation,  # Plain recognition need not wait for it.
        )

        sources = list(map(repeatable, sources))
        search = self.at(factor := self.factor_of(sources))
        outcomes, model = recognized(search, sources), search.model

        @cache
        def frames(index: int) -> Floats:
            return frames_of(
                model.acoustic.front_end, sources[index], isinstance(search, WordSearch)
            )

        for _ in range(_PASSES * adapt):
            examples = [
                adaptation.AdaptationUtterance(frames(index), [word.word for word in result.words])
                for index, result in enumerate(outcomes)
                if isinstance(result, Result) and is_worth_learning(result)
            ]
            names = adaptation.suitable_methods(model, examples, transcribed=False)
            personal = adaptation.adapted(model, examples, names)
            outcomes = recognized(search.using(personal), sources)
        return _marked(outcomes, factor)


class Settling:
    """The warp of a stream, whose evidence grows with each utterance."""

    def __init__(self, warping: Warping) -> None:
        self._warping, self._evidence = warping, no_evidence()

    def factor(self, evidence: Floats, is_final: bool) -> float | None:
        evidence = _KEPT_EVIDENCE * self._evidence + evidence
        if is_final:
            self._evidence = evidence
        return self._warping.factor(evidence)

    def hearing(self, samples: Floats, is_final: bool = True) -> float | None:
        return self.factor(self._warping.evidence(samples), is_final)


def no_evidence() -> Floats:
    return np.zeros(len(FACTORS))


def is_worth_learning(result: Result) -> bool:
    confidences = [word.confidence for word in result.words]
    return bool(confidences) and sum(confidences) >= _LEAST_CONFIDENCE * len(confidences)


def by_speaker(sources: Sequence[Source]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, source in enumerate(sources):
        groups[source.speaker if isinstance(source, Recording) else ""].append(index)
    require(
        len(groups.get("", ())) <= 1,
        "following each speaker needs a speaker for every recording; give a manifest with a "
        "speaker column",
    )
    return list(groups.values())


def repeatable(source: Source) -> Source:
    """A pipe can be read only once."""
    is_pipe = isinstance(source, Recording) and (str(source.audio) == "-" or source.audio.is_fifo())
    return source.read() if isinstance(source, Recording) and is_pipe else source


def _marked(outcomes: Sequence[Outcome], factor: float | None) -> list[Outcome]:
    return [o._replace(warp=factor) if factor and isinstance(o, Result) else o for o in outcomes]
