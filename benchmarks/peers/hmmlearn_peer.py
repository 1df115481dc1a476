"""hmmlearn: a left-to-right model a word. It has no front end, so it is lent Kanosa's."""

import importlib.util
import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.peers.peer import Peer
from kanosa.arrays import Array, Ragged
from kanosa.corpus import Recording
from kanosa.emissions.clustering import kmeans, nearest
from kanosa.features import FrontEnd
from kanosa.hmm.initial import equal_alignment

logging.getLogger("hmmlearn").setLevel(logging.ERROR)
_PASSES = 20


class Hmmlearn(Peer):
    """8 states of 4 Gaussians, with each speaker's mean removed."""

    states = 8

    @staticmethod
    def installed() -> bool:
        return importlib.util.find_spec("hmmlearn") is not None

    def analyse(self, recordings: Sequence[Recording]) -> None:
        sounds = [recording.read() for recording in recordings]
        frames = FrontEnd(sounds[0].rate)(Ragged.of([sound.samples for sound in sounds]))
        speakers = np.repeat([recording.speaker for recording in recordings], frames.lengths)
        for speaker in np.unique(speakers):
            frames.values[speakers == speaker] -= frames.values[speakers == speaker].mean(axis=0)
        self.frames = frames.with_values(frames.values.astype(float))

    def train(self, recordings: Sequence[Recording]) -> None:
        self.analyse(recordings)
        self.spread = self.frames.values.std(axis=0)
        self.prepare(self.frames.values / self.spread)
        observed = list(zip(self._observed(), recordings, strict=True))
        self.models = {}
        for word in sorted({recording.text for recording in recordings}):
            takes = Ragged.of([take for take, recording in observed if recording.text == word])
            owners = equal_alignment([range(self.states)], takes)
            model = self.first_guess(
                [takes.values[owners == state] for state in range(self.states)]
            )
            model.startprob_ = np.eye(self.states)[0]
            moves = np.eye(self.states) + np.eye(self.states, k=1)
            model.transmat_ = moves / moves.sum(axis=1, keepdims=True)
            self.models[word] = model.fit(takes.values, takes.lengths)

    def decoder(self, recordings: Sequence[Recording]) -> Callable[[], list[str]]:
        self.analyse(recordings)
        takes, models = self._observed(), self.models
        return lambda: [max(models, key=lambda word: models[word].score(take)) for take in takes]

    def _observed(self) -> Ragged:
        return self.frames.with_values(self.observe(self.frames.values / self.spread))

    def prepare(self, frames: Array) -> None:
        """Learn whatever `observe` needs."""

    def observe(self, frames: Array) -> Array:
        return frames

    def first_guess(self, by_state: Sequence[Array]) -> Any:
        from hmmlearn.hmm import GMMHMM

        priors = {"covars_prior": 0.0, "covars_weight": 0.1, "weights_prior": 2.0}
        model = GMMHMM(self.states, n_mix=4, n_iter=_PASSES, init_params="", **priors)
        model.weights_ = np.full((self.states, 4), 1 / 4)
        model.means_ = np.array([kmeans(own, 4, np.random.default_rng(0)) for own in by_state])
        model.covars_ = np.array([[own.var(axis=0)] * 4 for own in by_state])
        return model


class DiscreteHmmlearn(Hmmlearn):
    """5 states over a k-means codebook of 64."""

    states = 5

    def prepare(self, frames: Array) -> None:
        self.codewords = kmeans(frames, 64, np.random.default_rng(0))

    def observe(self, frames: Array) -> Array:
        return nearest(frames, self.codewords)[:, None]

    def first_guess(self, by_state: Sequence[Array]) -> Any:
        from hmmlearn.hmm import CategoricalHMM

        model = CategoricalHMM(
            self.states, n_features=64, emissionprob_prior=1.1, n_iter=_PASSES, init_params=""
        )
        counts = np.array([np.bincount(own[:, 0], minlength=64) + 1 for own in by_state])
        model.emissionprob_ = counts / counts.sum(axis=1, keepdims=True)
        return model
