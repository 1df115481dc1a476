"""The network of `any` in PyTorch, and the model that is made of it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kanosa.encoder_sizes import EncoderSize
from kanosa.features import Encoder
from kanosa.language.g2p import GraphemeToPhoneme
from kanosa.model.acoustic import AcousticModel
from kanosa.model.bundled import bundled_file
from kanosa.model.model import Model
from kanosa.model.storage import load_model
from kanosa.training.hybrid.priors import with_scaled_priors
from recipes.any_language.states import feature_table, letter_table, topology
from recipes.small_encoder.networks import BOTTLENECK, Tdnn
from recipes.small_encoder.package import hybrid_parts, rounded

_WIDTH, _STEPS = 256, (1, 2)
_LETTER_DROPOUT, _INPUT_DROPOUT = 0.4, 0.1


class Network(nn.Module):  # type: ignore[misc]
    """A TDNN whose last layer is composed: a state's row is the sum of rows for its features.

    A row for its letter is added, but is often dropped, so that the features must do alone too.
    """

    def __init__(self, size: EncoderSize) -> None:
        super().__init__()
        self._size, self._english = size, load_model(bundled_file("en", size))
        front_end = self._english.acoustic.front_end
        assert isinstance(front_end, Encoder)
        self._centre = front_end.centre
        self.hidden = Tdnn(len(self._centre), _WIDTH, _STEPS, _WIDTH)
        self._features, self._letters = tables = [
            torch.tensor(own()) for own in (feature_table, letter_table)
        ]
        self.by_feature, self.by_letter = (
            nn.Parameter(torch.zeros(own.shape[1], 1 + BOTTLENECK)) for own in tables
        )

    def last_layer(self) -> tuple[Tensor, Tensor]:
        """Return the (states, BOTTLENECK) matrix and the biases."""
        kept = functional.dropout(
            torch.ones(len(self.by_letter), 1), _LETTER_DROPOUT, self.training
        )
        # A state has some twenty features, whose steps would otherwise add up to a leap.
        rows = self._features @ self.by_feature / 4 + self._letters @ (kept * self.by_letter)
        return rows[:, 1:], rows[:, 0]

    def forward(self, frames: Tensor) -> Tensor:
        """Map an encoder's centred (examples, frames, size) frames to the logits of the states."""
        # The same values are dropped all through an example, or a frame's neighbours would tell.
        kept = functional.dropout(torch.ones_like(frames[:, :1]), _INPUT_DROPOUT, self.training)
        return functional.linear(self.hidden(frames * kept), *self.last_layer())

    def as_model(self, log_priors: Tensor) -> Model:
        """Return the model, whose search settings are those of `en`."""
        front_end, layers = hybrid_parts(self.hidden, self._size, self._centre)
        matrix, biases = map(rounded, self.eval().last_layer())
        softmax = with_scaled_priors(matrix, biases, priors := np.exp(rounded(log_priors)))
        inventory, transitions = topology(self._english)
        return Model(
            kind=self._english.kind,
            acoustic=AcousticModel(front_end, transitions, softmax, priors, layers),
            inventory=inventory,
            search=self._english.search,
            g2p=GraphemeToPhoneme(is_universal=True),
        )
