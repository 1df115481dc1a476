"""Samples to frames."""

from kanosa.features.encoder import Encoder
from kanosa.features.front_end import FrontEnd

FeatureExtractor = FrontEnd | Encoder

__all__ = ["Encoder", "FeatureExtractor", "FrontEnd"]
