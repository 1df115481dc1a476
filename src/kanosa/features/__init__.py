"""Samples to frames."""

from kanosa.features.encoder import Encoder
from kanosa.features.front_end import FrontEnd

Analyser = FrontEnd | Encoder

__all__ = ["Analyser", "Encoder", "FrontEnd"]
