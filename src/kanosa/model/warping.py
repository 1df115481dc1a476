"""Vocal tract length normalisation: a model at each warp, and the evidence for each."""

from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.pieces import block_powers
from kanosa.emissions import Codebook, Emissions, Gaussians
from kanosa.errors import require
from kanosa.features import FrontEnd
from kanosa.features.warping import unwarping, warped_by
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
        front_end, emissions = model.acoustic.front_end, model.acoustic.emissions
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
            return model.with_acoustic(front_end=warped_by(self._front_end, factor))
        emissions, refusal = self._moved(model.acoustic.emissions, factor), model.refusal
        if refusal:
            refusal = refusal._replace(background=self._moved(refusal.background, factor))
        canonical = model.acoustic.canonical and self._moved(model.acoustic.canonical, factor)
        return replace(
            model.with_acoustic(emissions=emissions, canonical=canonical), refusal=refusal
        )

    def evidence(self, samples: Floats) -> Floats:
        """For each of the factors, the log likelihood of the speech frames, as any voice's."""
        recording, model = Ragged.of([samples]), self._model
        plain = model.acoustic.frames(recording).values
        powers = block_powers(samples, self._front_end.shift_samples)[: len(plain)]
        loud = np.flatnonzero(powers >= _SPEECH_RANGE * powers.max(initial=0))
        if not len(loud):
            return np.zeros(len(FACTORS))
        loud = loud[:: (stride := 1 + len(loud) // _MOST_FRAMES)]

        def total(front_end: FrontEnd | None, voices: Gaussians) -> float:
            frames = model.acoustic.transformed(front_end(recording)).values if front_end else plain
            return stride * float(voices.log_scores(frames[loud], np.zeros(1, np.int64)).sum())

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
        acoustic = self._model.acoustic
        return acoustic.emissions.speech_mixture(
            acoustic.occupancy, self._model.inventory.pause_states, _VOICE_GAUSSIANS
        )

    def _moved(self, emissions: Kind, factor: float) -> Kind:
        """Back through the model's transform, to the filter bank, along it, and forward again."""
        transform, change = self._model.acoustic.transform, unwarping(self._front_end, factor)
        if transform is not None:
            back = (
                np.linalg.pinv(transform)
                if self._model.acoustic.inverse is None
                else self._model.acoustic.inverse
            )
            change = back @ np.kron(np.eye(len(transform) // len(change)), change) @ transform
        return emissions.transformed(change.astype(np.float32))
