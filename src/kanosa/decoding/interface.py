"""The interface of every decoding task: `start`, `feed`, `partial` and `finish`.

A file is a stream that ends, so a decoder gives the same results for both.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar, Protocol, Self

import numpy as np

from kanosa.adaptation.vtln import OnlineWarpEstimate, Vtln
from kanosa.arrays import Floats
from kanosa.audio.clips import NotAWordError
from kanosa.audio.pieces import MOST_SECONDS, Cutter
from kanosa.audio.sound import Sound
from kanosa.confidence.verification import Verifier
from kanosa.corpus import Recording
from kanosa.corpus.analysis import Source, front_end_frames
from kanosa.decoding.results import Result
from kanosa.errors import KanosaError
from kanosa.model.model import Model

Outcome = Result | KanosaError
"""What a recording gave, or why it could not be read."""


class Session[Output](Protocol):
    """The decoding of one stream of samples. It is for one thread at a time."""

    def feed(self, samples: Floats) -> list[Output]:
        """Take more samples, and return the outputs that no later sound can change."""

    def partial(self) -> Output | None:
        """Return the best guess at the output that is under way, if there is one."""

    def finish(self) -> list[Output]:
        """End the stream, and return the remaining outputs."""


class Decoder[Output](ABC):
    """A model with a compiled graph for one task. Threads can share it.

    `warp` fixes the factor of a model that uses VTLN, which is otherwise estimated.
    """

    def __init__(
        self, model: Model, warp: float | None = None, verifier: Verifier | None = None
    ) -> None:
        self.model, self.verifier, self.vtln = model, verifier or Verifier(model), Vtln(model, warp)
        self._warped: dict[float, Self] = {}

    @abstractmethod
    def start(self, rate: int, voice: OnlineWarpEstimate | None = None) -> Session[Output]:
        """Begin to decode samples at `rate`. `voice` carries a warp on from earlier sessions."""

    def with_model(self, model: Model) -> Self:
        """Return the same graph with other emissions or another front end, as after adaptation."""
        other = copy.copy(self)
        other.model, other.verifier = model, self.verifier.for_model(model)
        other.vtln, other._warped = Vtln(model), {}
        return other

    def at_warp(self, factor: float | None) -> Self:
        """Return this decoder for a warp factor. Each is made once, when it is first needed."""
        if factor is None:
            return self
        if factor not in self._warped:
            self._warped[factor] = self.with_model(self.vtln.model_at(factor))
        return self._warped[factor]


class UtteranceDecoder(Decoder[Result]):
    """A decoder that gives one result for each utterance. It refuses nothing itself."""

    expects_one_word: ClassVar[bool] = False
    pause_seconds: ClassVar[float] = 0.8
    """How much quiet ends an utterance in a live stream."""

    words: Sequence[str]
    """All the words that it can report."""
    can_refuse = True
    """Whether a low confidence is a reason to refuse. Under an n-gram, nothing is out of place."""

    @abstractmethod
    def decode_unwarped(self, sources: Sequence[Source]) -> list[Outcome]:
        """Decode each recording with the model as it stands. Silence may be a NotAWordError."""

    def start(self, rate: int, voice: OnlineWarpEstimate | None = None) -> Session[Result]:
        """Begin an utterance, which is decoded as a whole whenever a result is asked for."""
        return _WholeUtterance(self, rate, voice or OnlineWarpEstimate(self.vtln))

    def after(self, text: str | None) -> Self:
        """Return a decoder that goes on from these words of a sentence, and need not end it."""
        return self

    def decode(self, sources: Sequence[Source]) -> list[Outcome]:
        """Decode each recording on its own, with its own warp factor."""
        if not self.vtln.estimates:
            return self.decode_at(self.vtln.fixed, sources)
        outcomes: list[Outcome] = []
        for source in sources:
            try:
                source = rereadable(source)
                outcomes += self.decode_at(self.warp_of([source]), [source])
            except KanosaError as error:
                outcomes.append(error)
        return outcomes

    def decode_at(self, factor: float | None, sources: Sequence[Source]) -> list[Outcome]:
        """Decode the recordings at one warp factor, which their results then give."""

        def reported(outcome: Outcome) -> Outcome:
            if isinstance(outcome, NotAWordError):
                outcome = Result(None, reason=outcome.reason)
            is_warped = factor is not None and isinstance(outcome, Result)
            return outcome._replace(warp=factor) if is_warped else outcome  # type: ignore[union-attr]

        return list(map(reported, self.at_warp(factor).decode_unwarped(sources)))

    def warp_of(self, sources: Sequence[Source]) -> float | None:
        """Return the one warp factor that suits all these recordings."""
        if not self.vtln.estimates:
            return self.vtln.fixed
        evidence = (self.vtln.log_likelihoods(self.samples_for_warp(each)) for each in sources)
        return self.vtln.factor(np.sum(list(evidence), axis=0))

    def samples_for_warp(self, source: Source) -> Floats:
        """Return the part of a recording that decides its warp; none if it cannot be used."""
        with suppress(KanosaError):  # Decoding meets the same fault, and reports it.
            if self.vtln.estimates:
                return self.opening_of(source)
        return np.empty(0, np.float32)

    def opening_of(self, source: Source) -> Floats:
        """Return the first samples that would be analysed together, at the model's rate."""
        sound = source if isinstance(source, Sound) else next(source.blocks())
        opening = sound.samples[: (MOST_SECONDS + 1) * sound.rate]
        pieces = Cutter(sound.rate, self.model.acoustic.front_end.rate).feed(opening, last=True)
        return pieces[0].samples if pieces else opening[:0]

    def front_end_frames(self, source: Source) -> Floats:
        """Return the frames that this decoder would have from the front end, for adaptation."""
        return front_end_frames(self.model.acoustic.front_end, source, self.expects_one_word)


def rereadable(source: Source) -> Source:
    """Return the source, or its samples if it is a pipe, which can be read only once."""
    if isinstance(source, Recording) and (str(source.audio) == "-" or source.audio.is_fifo()):
        return source.read()
    return source


class _WholeUtterance:
    """A session for an utterance that is normalised as a whole, and so decoded anew each time."""

    def __init__(self, decoder: UtteranceDecoder, rate: int, voice: OnlineWarpEstimate) -> None:
        self._decoder, self._rate, self._voice = decoder, rate, voice
        self._chunks = [np.empty(0, np.float32)]

    def feed(self, samples: Floats) -> list[Result]:
        self._chunks.append(samples)
        return []

    def partial(self) -> Result:
        return self._result(is_final=False)

    def finish(self) -> list[Result]:
        return [self._result(is_final=True)]

    def _result(self, is_final: bool) -> Result:
        self._chunks = [np.concatenate(self._chunks)]
        sound = Sound(self._chunks[0], self._rate)
        factor = self._voice.update(self._decoder.samples_for_warp(sound), is_final)
        (outcome,) = self._decoder.decode_at(factor, [sound])
        if isinstance(outcome, KanosaError):
            raise outcome
        return outcome
