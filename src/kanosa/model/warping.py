"""Vocal tract length normalisation: a model at each warp, and the evidence for each."""

from dataclasses import replace
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.pieces import block_powers
from kanosa.emissions import Codebook, Emissions, Gaussians
from kanosa.emissions.editing import blended, rows_of
from kanosa.emissions.interface import ONLY_STATE
from kanosa.errors import require
from kanosa.features import FrontEnd
from kanosa.features.warping import unwarping, warped_by
from kanosa.hmm.em import Parameters
from kanosa.model.model import Model

FACTORS = np.round(np.arange(0.68, 1.17, 0.04), 2)
LEAST_FACTOR, MOST_FACTOR = 0.6, 1.4

_VOICE_GAUSSIANS = 256
_SPEECH_RANGE = 10 ** (-30 / 10)
_MOST_FRAMES = 300
_TEMPERING = 0.02  # Frames repeat each other's evidence.
_LOG_PRIOR = -((np.log(FACTORS) / 0.22) ** 4)  # Against the extremes only.

Kind = TypeVar("Kind", bound=Emissions)


class Warps:
    """In the form of `model.search.vtln`."""

    def __init__(self, model: Model) -> None:
        front_end, emissions = model.front_end, model.parameters.emissions
        self._on_features = model.search.vtln == "feature"
        kinds = ("mfcc", "fbank", "plp") if self._on_features else ("mfcc",)
        require(
            front_end.kind in kinds and isinstance(emissions, Gaussians | Codebook),
            f"vtln {model.search.vtln} needs a gmm or vq model of {' or '.join(kinds)}"
            + "; the encoder already hears through the differences" * (front_end.kind == "encoder"),
        )
        assert isinstance(front_end, FrontEnd)
        require(
            front_end.warp == 1,
            f"this model has its own warp, of {front_end.warp}; start from its original",
        )
        self._model, self._front_end = model, front_end

    def model_at(self, factor: float) -> Model:
        model = replace(self._model, search=self._model.search._replace(vtln="off"))
        if self._on_features:
            return replace(model, front_end=warped_by(self._front_end, factor))
        emissions, refusal = self._moved(model.parameters.emissions, factor), model.refusal
        if refusal:
            refusal = refusal._replace(background=self._moved(refusal.background, factor))
        parameters = Parameters(model.parameters.transitions, emissions)
        canonical = model.canonical and self._moved(model.canonical, factor)
        return replace(model, parameters=parameters, refusal=refusal, canonical=canonical)

    def evidence(self, samples: Floats) -> Floats:
        """For each of the factors, the log likelihood of the speech frames, as any voice's."""
        recording, model = Ragged.of([samples]), self._model
        plain = model.frames(recording).values
        powers = block_powers(samples, self._front_end.shift_samples)[: len(plain)]
        loud = np.flatnonzero(powers >= _SPEECH_RANGE * powers.max(initial=0))
        if not len(loud):
            return np.zeros(len(FACTORS))
        loud = loud[:: (stride := 1 + len(loud) // _MOST_FRAMES)]

        def total(front_end: FrontEnd | None, voices: Gaussians) -> float:
            frames = model.transformed(front_end(recording)).values if front_end else plain
            return stride * float(voices.log_scores(frames[loud], ONLY_STATE).sum())

        return np.array([total(*judge) for judge in self._judges])

    @staticmethod
    def likeliest(evidence: Floats) -> float:
        """The factor nearest to the mean of their posterior, which is steadier than its peak."""
        scores = _TEMPERING * evidence + _LOG_PRIOR
        mean = np.average(FACTORS, weights=np.exp(scores - scores.max()))
        return float(FACTORS[np.abs(FACTORS - mean).argmin()])

    @cached_property
    def _judges(self) -> list[tuple[FrontEnd | None, Gaussians]]:
        voices, factors = self._voices(), FACTORS.tolist()
        if self._on_features:
            return [(warped_by(self._front_end, factor), voices) for factor in factors]
        return [(None, self._moved(voices, factor)) for factor in factors]

    def _voices(self) -> Gaussians:
        """One small mixture for all the speech that the model knows."""
        emissions = self._model.parameters.emissions
        if isinstance(emissions, Codebook):
            spread = np.ones_like(emissions.codewords)  # Its transform has made scatter round.
            return Gaussians(emissions.codewords, spread, sizes=len(spread))
        assert isinstance(emissions, Gaussians)
        occupancy = self._model.occupancy + 1
        occupancy[rows_of(emissions, self._model.inventory.pause_states)] = 0
        voices = blended(emissions, occupancy, _VOICE_GAUSSIANS)
        assert isinstance(voices, Gaussians)
        return voices

    def _moved(self, emissions: Kind, factor: float) -> Kind:
        """Back through the model's transform, to the filter bank, along it, and forward again."""
        transform, change = self._model.transform, unwarping(self._front_end, factor)
        if transform is not None:
            back = np.linalg.pinv(transform) if self._model.inverse is None else self._model.inverse
            change = back @ np.kron(np.eye(len(transform) // len(change)), change) @ transform
        change = change.astype(np.float32)
        if isinstance(emissions, Codebook):
            return cast(Kind, Codebook(emissions.codewords @ change, emissions.table))
        assert isinstance(emissions, Gaussians)
        return cast(Kind, emissions.replace(means=emissions.means @ change))
