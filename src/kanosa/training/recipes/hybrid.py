"""The configurations of hybrids: how the network is shaped, trained and searched.

A hybrid's stages are those of the recipe for sentences, and then `kanosa.training.hybrid`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kanosa.model.model import SearchSettings


@dataclass(frozen=True, kw_only=True)
class HybridRecipe:
    """A time-delay neural network (TDNN), trained by cross-entropy on a GMM's alignment."""

    search: SearchSettings
    """How the model is searched by default. Each network's scores have their own scale."""
    width: int
    """The units in a hidden layer. The time that recognition takes grows with its square."""
    steps: tuple[int, ...]
    """How far to each side each hidden layer looks. The encoder has seen far already."""
    bottleneck: int
    """The units in the last hidden layer, which is narrow since every state has a row that wide."""
    projection: int | None
    """The size to which the encoder's wide frames are first projected. A filter bank needs none."""
    band_masks: int
    """The bands of frequencies that are hidden in each crop. The encoder's values have no order."""
    dropout: float
    """The share of units that are hidden, where the input is rich enough to be learnt by heart."""
    copies: int
    """The altered copies of each recording. A filter bank must learn what the encoder knows."""
    epochs: int
    """The passes over the examples, unless the corpus is small."""
    mild_augmentation: Mapping[str, Any] = field(default_factory=dict)
    """Without the user's noise, a small network gets less, as it cannot afford to learn much."""

    least_frames_seen: int = 1_000_000
    """A small corpus gets more epochs, since the optimiser needs a certain number of steps."""
    most_epochs: int = 30
    """But it gets no more than this, or the network would learn it by heart."""
    part_seconds: tuple[float, float] = (1.0, 4.0)
    """Copies are cut into parts of these lengths, since a live model never hears more at once."""
    noise_alone: float = 0.03
    """The chance of an example of noise alone after each part, which teaches that it is a pause."""
    crop_frames: int = 64
    """Examples are cut to about this length, so that each step sees many voices."""
    micro_batches: int = 4
    """The parts of a step, which threads share. It is fixed, so the jobs change nothing."""
    micro_batch_frames: int = 512
    """Small steps learn more from each frame, and a CPU gains little from larger ones."""
    learning_rate: float = 5e-3
    """The peak of the rate, which rises and then falls in straight lines."""
    warm_up: float = 0.03
    """The share of the steps in which it rises, while the optimisers' averages settle."""
    weight_decay: float = 0.03
    """It keeps the weights small. Layers are normalised, so large weights would learn slowly."""
    masked_share: float = 0.15
    """The widest band that is hidden, as in SpecAugment. Half this share of frames is too."""
    masked_frames: int = 4
    """Frames are hidden in runs of so many, since one alone could be told from its neighbours."""


HYBRID_RECIPES = {
    "encoder": HybridRecipe(
        search=SearchSettings(
            lm_weight=14, word_penalty=15, beam=220, confidence_scale=0.1, grammar_penalty=30
        ),
        width=384,
        steps=(1, 2, 3),
        bottleneck=160,
        projection=320,
        band_masks=0,
        dropout=0.1,
        copies=1,
        epochs=2,
    ),
    "fbank": HybridRecipe(
        search=SearchSettings(
            lm_weight=20, word_penalty=20, beam=300, confidence_scale=0.07, grammar_penalty=45
        ),
        width=320,
        steps=(1, 1, 2, 3, 3, 3),
        bottleneck=192,
        projection=None,
        band_masks=2,
        dropout=0,
        copies=3,
        epochs=5,
        mild_augmentation={
            "noise": 0.3,
            "reverberation": 0.15,
            "band_limiting": 0.15,
            "decibels": (5, 30),
        },
    ),
}
"""The recipe for each kind of features."""
