"""Vocal tract length normalisation (VTLN): a model at each warp factor, and choosing the factor.

The factor needs no transcript: each is scored by the likelihood of the speech under one mixture
that stands for all the model's speech states (Wegmann and others, 1996).
"""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.pieces import block_powers
from kanosa.emissions import Gaussians
from kanosa.errors import require
from kanosa.features import FrontEnd
from kanosa.features.warping import unwarping, warped_by
from kanosa.model.model import Model

FACTORS = np.round(np.arange(0.68, 1.17, 0.04), 2)
LEAST_FACTOR, MOST_FACTOR = 0.6, 1.4

_MIXTURE_GAUSSIANS = 256
_SPEECH_RANGE = 10 ** (-30 / 10)
_MOST_FRAMES = 300
_TEMPERING = 0.02  # Frames repeat each other's evidence.
_LOG_PRIOR = -((np.log(FACTORS) / 0.22) ** 4)  # Against the extremes only.
_KEPT_EVIDENCE = 0.8  # From one utterance of a stream to the next, so that a new voice is followed.


class Vtln:
    """A model's VTLN, in the form that `model.search.vtln` names, which may be "off".

    `fixed` is a factor that the user chose. Without one, the factor is estimated from the speech.
    """

    def __init__(self, model: Model, fixed: float | None = None) -> None:
        self._model, self._form, self.fixed = model, model.search.vtln, fixed
        self.estimates = self._form != "off" and fixed is None
        self._front_end = front_end = cast(FrontEnd, model.acoustic.front_end)
        if self._form == "off":
            return
        kinds = ("mfcc", "fbank", "plp") if self._form == "feature" else ("mfcc",)
        uses_encoder = model.acoustic.front_end.kind == "encoder"
        require(
            front_end.kind in kinds
            and model.kind.method in ("gmm", "vq")
            and len(model.acoustic.emissions.streams) == 1,
            f"vtln {self._form} needs a gmm or vq model of {' or '.join(kinds)}"
            + "; the encoder already hears through the differences" * uses_encoder,
        )
        require(
            front_end.warp == 1,
            f"this model has its own warp, of {front_end.warp}; start from its original",
        )

    def model_at(self, factor: float) -> Model:
        """Return the model with its front end warped, or with its means moved the other way."""
        model = replace(self._model, search=self._model.search._replace(vtln="off"))
        if self._form == "feature":
            return model.with_acoustic(front_end=warped_by(self._front_end, factor))
        matrix, canonical = self._unwarping(factor), model.acoustic.canonical
        return model.with_acoustic(
            emissions=model.acoustic.emissions.transformed(matrix),
            canonical=canonical and canonical.transformed(matrix),
        )

    def log_likelihoods(self, samples: Floats) -> Floats:
        """Return the log likelihood of the loud frames at each of the FACTORS, as anyone's speech.

        Those of several recordings add up. They are all 0 if no factor is to be estimated.
        """
        if not (self.estimates and len(samples)):
            return np.zeros(len(FACTORS))
        recording, acoustic = Ragged.of([samples]), self._model.acoustic
        plain = acoustic.frames(recording).values
        powers = block_powers(samples, self._front_end.shift_samples)[: len(plain)]
        loud = np.flatnonzero(powers >= _SPEECH_RANGE * powers.max(initial=0))
        if not len(loud):
            return np.zeros(len(FACTORS))
        stride = 1 + len(loud) // _MOST_FRAMES

        def total(front_end: FrontEnd | None, mixture: Gaussians) -> float:
            frames = acoustic.transformed(front_end(recording)).values if front_end else plain
            scores = mixture.log_scores(frames[loud[::stride]], np.zeros(1, np.int64))
            return stride * float(scores.sum())

        return np.array([total(*scorer) for scorer in self._scorers])

    def factor(self, log_likelihoods: Floats) -> float | None:
        """Return the factor nearest to the posterior's mean, which is steadier than its peak."""
        if not self.estimates:
            return self.fixed
        scores = _TEMPERING * log_likelihoods + _LOG_PRIOR
        mean = np.average(FACTORS, weights=np.exp(scores - scores.max()))
        return float(FACTORS[np.abs(FACTORS - mean).argmin()])

    @cached_property
    def _scorers(self) -> list[tuple[FrontEnd | None, Gaussians]]:
        """For each factor, the front end if it is not the model's own, and the mixture."""
        acoustic, factors = self._model.acoustic, FACTORS.tolist()
        mixture = acoustic.emissions.speech_mixture(
            acoustic.occupancy, self._model.inventory.pause_states, _MIXTURE_GAUSSIANS
        )
        if self._form == "feature":
            return [(warped_by(self._front_end, factor), mixture) for factor in factors]
        return [(None, mixture.transformed(self._unwarping(factor))) for factor in factors]

    def _unwarping(self, factor: float) -> Floats:
        """Go back through the model's transform, to the filter bank, along it, and forward."""
        acoustic, change = self._model.acoustic, unwarping(self._front_end, factor)
        if (transform := acoustic.transform) is not None:
            back = np.linalg.pinv(transform) if acoustic.inverse is None else acoustic.inverse
            change = back @ np.kron(np.eye(len(transform) // len(change)), change) @ transform
        return change.astype(np.float32)


class OnlineWarpEstimate:
    """The warp factor of one voice, whose evidence grows with each utterance."""

    def __init__(self, vtln: Vtln) -> None:
        self._vtln, self._log_likelihoods = vtln, np.zeros(len(FACTORS))

    def update(self, samples: Floats, is_final: bool = True) -> float | None:
        """Return the factor, given these samples too. They are remembered only if final."""
        total = _KEPT_EVIDENCE * self._log_likelihoods + self._vtln.log_likelihoods(samples)
        if is_final:
            self._log_likelihoods = total
        return self._vtln.factor(total)
