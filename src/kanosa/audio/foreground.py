"""Keeping the nearest voice of a clip, and damping chatter and noise, with a small network."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from kanosa.arrays import Floats
from kanosa.audio.spectra import powers_of, samples_of, spectra_of

WEIGHTS_FILE = Path(__file__).with_suffix(".safetensors")
"""From `recipes/foreground.py`."""
BINS = 257
"""Up to 8 kHz."""
REACHES = (1, 2, 4, 8, 1, 2, 4, 16)
"""How many frames to each side each layer looks."""

_LEAST_GAIN = 0.1


def foreground(samples: Floats, rate: int) -> Floats:
    spectra = spectra_of(samples, rate)
    shares = voice_shares(levels_of(powers_of(spectra[:, :BINS])), _weights())
    shares = shares.take(np.arange(spectra.shape[1]), axis=1, mode="clip")
    return samples_of(spectra * (_LEAST_GAIN + (1 - _LEAST_GAIN) * shares), rate, len(samples))


def levels_of(powers: Floats) -> Floats:
    """(frames, BINS) in steps of 20 dB, whatever the loudness."""
    relative = powers / (powers.sum(axis=1).max() + 1e-20)
    padded = np.pad(relative, ((0, 0), (0, BINS - powers.shape[1])))
    return np.asarray(np.log10(padded + 1e-7) / 2 + 2)


def voice_shares(levels: Floats, weights: Mapping[str, Floats]) -> Floats:
    """Of each bin's amplitude."""

    def layer(name: str, values: Floats) -> Floats:
        return values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normal(values: Floats) -> Floats:
        centred = values - values.mean(axis=1, keepdims=True)
        return np.asarray(centred / np.sqrt(centred.var(axis=1, keepdims=True) + 1e-5))

    usual, count = levels.mean(axis=0), len(levels)
    hidden = layer("changes", 2 * (levels - usual)) + layer("usual", usual)
    for number, reach in enumerate(REACHES):
        padded = np.pad(normal(hidden), ((reach, reach), (0, 0)))
        context = np.hstack([padded[start : start + count] for start in (0, reach, 2 * reach)])
        hidden += layer(f"layers.{number}", context).clip(0)
    odds = layer("out", normal(hidden)) + 4 * weights["own"] * (levels - usual)
    shares: Floats = 0.5 + 0.5 * np.tanh(odds / 2)
    return shares


@cache
def _weights() -> dict[str, Floats]:
    return {k: v.astype(np.float32) for k, v in safetensors.numpy.load_file(WEIGHTS_FILE).items()}
