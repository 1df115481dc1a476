"""Samples to frames."""

from kanosa.features.front_end import FrontEnd

__all__ = ["FrontEnd"]
