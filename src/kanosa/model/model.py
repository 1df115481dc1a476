"""A trained model: its kind, its acoustic model, its lexicon and its settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from kanosa.audio.clips import LEAST_SECONDS
from kanosa.errors import require
from kanosa.features.encoder import Encoder, size_of
from kanosa.language.g2p import GraphemeToPhoneme
from kanosa.language.lexicon import ANY_PHONE
from kanosa.language.network import SILENCE, WordNetwork
from kanosa.language.ngram import NGram
from kanosa.model.acoustic import AcousticModel
from kanosa.model.calibration import Calibration
from kanosa.model.compiling import Compiled, compile_networks
from kanosa.model.inventory import Inventory


class SearchSettings(NamedTuple):
    """How a model is searched by default, in the log units of its own scores."""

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
        """Raise KanosaError if a setting is out of range."""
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


class ModelKind(NamedTuple):
    """What a model is. Its file states this, so nothing guesses it from the parts that it has."""

    method: Literal["encoder", "gmm", "vq", "hybrid"]
    units: Literal["words", "phones"]
    speech: Literal["isolated", "connected"]
    """Whether each training transcript was one fixed phrase, or a sentence of words."""

    @property
    def is_isolated_words(self) -> bool:
        """Whether it was taught whole words, one in each recording."""
        return self.units == "words" and self.speech == "isolated"

    @property
    def has_phones(self) -> bool:
        """Whether it can hear words that it was not taught, given their pronunciations."""
        return self.units == "phones"


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that recognition needs, and that a `.kanosa` file holds."""

    kind: ModelKind
    acoustic: AcousticModel
    inventory: Inventory
    """The lexicon, which spells words in units, and the states of those units."""
    search: SearchSettings
    takes: Mapping[str, int] = field(default_factory=dict)
    """How often each word was said in training."""
    ngram: NGram | None = None
    """The language model of the transcripts, if those were sentences."""
    g2p: GraphemeToPhoneme | None = None
    """How a model of phones pronounces words that its lexicon lacks."""
    durations: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For some words, the mean and the standard deviation of the log of their frames."""
    calibration: Calibration | None = None
    """What turns the fit of a hypothesis into a probability. Training ends by adding it."""
    whole_words: Model | None = None
    """For a hybrid over the encoder, a model of the words that were added to it from takes."""

    def __post_init__(self) -> None:
        """Check all that a file could get wrong, since kernels check no index."""
        self.search.check()
        self.inventory.check(self.acoustic.emissions.state_count, self.acoustic.transitions.sizes)
        require(not self.g2p or ANY_PHONE in self.inventory.units, "a unit is missing")
        require(
            all(0 <= mean < 20 and spread > 0.01 for mean, spread in self.durations.values()),
            "a duration is wrong",
        )
        if self.ngram:
            self.ngram.check()

    @property
    def is_universal(self) -> bool:
        """Whether its phones are those of the IPA for any language, as the bundled `any` has."""
        return bool(self.g2p and self.g2p.is_universal)

    def require_usable(self) -> None:
        """Check what recognition needs, which a model that is still in training may lack."""
        require(
            (self.inventory.words or (self.g2p and self.ngram) or self.is_universal)
            and SILENCE in self.inventory.lexicon
            and self.kind.has_phones == bool(self.g2p),
            "is damaged: it lacks words, silence or pronunciations",
        )
        front_end, occupancy = self.acoustic.front_end, self.acoustic.occupancy
        require(
            max(front_end.window_samples, front_end.shift_samples)
            <= LEAST_SECONDS * front_end.rate,
            f"its frames are longer than {LEAST_SECONDS} s",
        )
        is_counted = occupancy.shape == self.acoustic.emissions.statistics_shape[:1]
        require(
            is_counted and (occupancy >= 0).all() and np.isfinite(occupancy).all(),
            "is damaged: its counts are wrong",
        )
        if words := self.whole_words:
            words.require_usable()
            require(
                self.takes_whole_words
                and words.kind.is_isolated_words
                and words.calibration
                and size_of(words.acoustic.front_end) == size_of(front_end)
                and words.takes.keys()
                == set(words.inventory.words)
                <= words.inventory.units.keys(),
                "is damaged: its taught words do not suit it",
            )

    @property
    def takes_whole_words(self) -> bool:
        """Whether it is a hybrid over the encoder, whose layers whole-word models can share."""
        is_hybrid = self.kind.method == "hybrid" and self.kind.has_phones
        return is_hybrid and isinstance(self.acoustic.front_end, Encoder)

    def with_acoustic(self, **changes: Any) -> Model:
        """Return a copy in which some fields of the acoustic model are replaced."""
        return replace(self, acoustic=replace(self.acoustic, **changes))

    def compile(self, networks: Sequence[WordNetwork]) -> Compiled:
        """Compile each word network to a graph of this model's states."""
        return compile_networks(networks, self.inventory, self.acoustic.transitions)
