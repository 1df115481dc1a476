"""Everything that recognition needs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.clips import LEAST_SECONDS
from kanosa.emissions import Codebook, Directions, Emissions, Gaussians
from kanosa.errors import require
from kanosa.features import Analyser
from kanosa.features.layers import Layer, output_size, through
from kanosa.features.splicing import projected
from kanosa.hmm.em import Parameters
from kanosa.language.lexicon import ANY_PHONE
from kanosa.language.network import SILENCE, WordNetwork
from kanosa.language.ngram import NGram
from kanosa.language.pronouncer import Pronouncer
from kanosa.model.compiling import Compiled, compile_networks
from kanosa.model.inventory import Inventory
from kanosa.model.refusal import Refusal


class SearchSettings(NamedTuple):
    """In the log units of the model's own scores."""

    lm_weight: float
    """Multiplies the log probabilities of an n-gram or a grammar."""
    word_penalty: float
    beam: float
    confidence_scale: float
    """Neighbouring frames repeat each other's evidence, so unscaled scores are far too sure."""
    strictness: float = 0.5
    """The least confidence that is accepted."""
    vtln: str = "off"
    grammar_penalty: float | None = None
    """The word penalty where there is no n-gram, which would have charged for each word too."""

    def check(self) -> None:
        require(0 <= self.lm_weight <= 1000, "the language model's weight must be 0 to 1,000")
        penalties = self.word_penalty, self.grammar_penalty or 0
        require(
            all(abs(penalty) <= 10_000 for penalty in penalties),
            "the word penalty must be -10,000 to 10,000",
        )
        require(0 < self.beam <= math.inf, "the beam must be above 0")
        require(self.vtln in ("off", "feature", "model"), "vtln must be off, feature or model")
        require(0 <= self.strictness <= 1, "strictness must be from 0 to 1")
        require(0 < self.confidence_scale <= 1, "the confidence scale must be above 0, up to 1")


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    front_end: Analyser
    transform: Floats | None
    """A matrix that takes the front end's frames, perhaps with their neighbours, to
    those that the emissions read."""
    inventory: Inventory
    parameters: Parameters[Emissions]
    search: SearchSettings
    occupancy: Floats
    """Training frames behind each Gaussian or table row. With the parameters, it restores the
    training statistics, so that new recordings can be weighed against the old."""
    takes: Mapping[str, int]
    """How often each word was said in training."""
    ngram: NGram | None = None
    """Of the transcripts, if those were sentences."""
    pronouncer: Pronouncer | None = None
    """If the units are phones."""
    durations: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For some words, the mean and the standard deviation of the log of their frames."""
    refusal: Refusal | None = None
    """If it was taught single words."""
    inverse: Floats | None = None
    """For a learnt transform, which has none: the best way back from its frames."""
    canonical: Gaussians | None = None
    """From speaker-adaptive training: the emissions, for frames fitted to their speaker."""
    layers: tuple[Layer, ...] = ()
    """A hybrid's network, all but its last layer. It comes before any transform."""

    def __post_init__(self) -> None:
        """Kernels check no index, so all that a file could get wrong is checked here."""
        emissions = self.parameters.emissions
        shape = (output_size(self.layers, self.front_end.dimension), emissions.dimension)
        if self.transform is None:
            require(shape[0] == shape[1], "the front end does not fit the emissions")
        else:
            width = len(self.transform) // shape[0] | 1
            fits = self.transform.shape == (width * shape[0], shape[1])
            is_sound = self.transform.dtype == np.float32 and np.isfinite(self.transform).all()
            require(fits and is_sound, "the transform does not fit the front end and the emissions")
        if self.inverse is not None:
            fits = self.transform is not None and self.inverse.shape == self.transform.T.shape
            require(fits and np.isfinite(self.inverse).all(), "the transform's inverse is wrong")
        if second := self.canonical:
            fits = isinstance(emissions, Gaussians) and np.array_equal(
                second.sizes, emissions.sizes
            )
            require(fits and second.dimension == shape[1], "its two sets of Gaussians differ")
        self.search.check()
        self.inventory.check(emissions.state_count, self.parameters.transitions.sizes)
        require(not self.pronouncer or ANY_PHONE in self.inventory.units, "a unit is missing")
        habits = self.durations.values()
        require(
            all(0 <= mean < 20 and spread > 0.01 for mean, spread in habits), "a duration is wrong"
        )
        if self.ngram:
            self.ngram.check()
        if self.refusal:
            self.refusal.check(emissions.dimension, self.inventory.words)

    def require_usable(self) -> None:
        """More than a model in training, or one of HTK's, need satisfy."""
        require(
            (self.inventory.words or (self.pronouncer and self.ngram))
            and SILENCE in self.inventory.lexicon,
            "is damaged: it lacks words or silence",
        )
        front_end, emissions = self.front_end, self.parameters.emissions
        require(
            max(front_end.window_samples, front_end.shift_samples)
            <= LEAST_SECONDS * front_end.rate,
            f"its frames are longer than {LEAST_SECONDS} s",
        )
        is_counted = (
            self.occupancy.shape == emissions.statistics_shape[:1] and (self.occupancy >= 0).all()
        )
        require(
            is_counted or not isinstance(emissions, Gaussians | Codebook | Directions),
            "is damaged: its counts are wrong",
        )
        require(
            not self.refusal or self.method in ("encoder", "gmm", "vq"),
            "is damaged: its method is unknown",
        )

    def frames(self, recordings: Ragged) -> Ragged:
        """From samples at the front end's rate to what the emissions read."""
        return self.transformed(self.front_end(recordings))

    def transformed(self, frames: Ragged) -> Ragged:
        frames = through(self.layers, frames) if self.layers else frames
        return frames if self.transform is None else projected(frames, self.transform)

    def compile(self, networks: Sequence[WordNetwork]) -> Compiled:
        return compile_networks(networks, self.inventory, self.parameters.transitions)
