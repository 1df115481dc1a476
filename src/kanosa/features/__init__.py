"""Feature extraction: samples to frames, by classic analysis or by a pretrained encoder."""

from kanosa.features.encoder import Encoder
from kanosa.features.front_end import FrontEnd

FeatureExtractor = FrontEnd | Encoder

__all__ = ["Encoder", "FeatureExtractor", "FrontEnd"]
