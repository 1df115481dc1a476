"""Speech enhancement by a small masking network, which keeps the nearest voice of a clip."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from kanosa.arrays import Floats
from kanosa.audio.spectra import powers_of, samples_of, spectra_of

WEIGHTS_FILE = Path(__file__).with_suffix(".safetensors")
"""The network's weights, which `recipes/foreground.py` trains."""
BINS = 257
"""The number of frequency bins that the network sees. They reach 8 kHz."""
REACHES = (1, 2, 4, 8, 1, 2, 4, 16)
"""The dilation of each layer: how many frames to each side it looks."""

_LEAST_GAIN = 0.1


def foreground(samples: Floats, rate: int) -> Floats:
    """Return the samples with background chatter and noise damped, by 20 dB at most."""
    spectra = spectra_of(samples, rate)
    mask = estimate_mask(levels_of(powers_of(spectra[:, :BINS])), _weights())
    mask = mask.take(np.arange(spectra.shape[1]), axis=1, mode="clip")
    return samples_of(spectra * (_LEAST_GAIN + (1 - _LEAST_GAIN) * mask), rate, len(samples))


def levels_of(powers: Floats) -> Floats:
    """Return the network's (frames, BINS) input: log powers relative to the loudest frame.

    One unit is 20 dB.
    """
    relative = powers / (powers.sum(axis=1).max() + 1e-20)
    padded = np.pad(relative, ((0, 0), (0, BINS - powers.shape[1])))
    return np.asarray(np.log10(padded + 1e-7) / 2 + 2)


def estimate_mask(levels: Floats, weights: Mapping[str, Floats]) -> Floats:
    """Return the (frames, BINS) ratio mask: the voice's share of each bin's amplitude."""

    def layer(name: str, values: Floats) -> Floats:
        return values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def layer_norm(values: Floats) -> Floats:
        centred = values - values.mean(axis=1, keepdims=True)
        return np.asarray(centred / np.sqrt(centred.var(axis=1, keepdims=True) + 1e-5))

    mean, count = levels.mean(axis=0), len(levels)
    hidden = layer("changes", 2 * (levels - mean)) + layer("usual", mean)
    for number, reach in enumerate(REACHES):
        padded = np.pad(layer_norm(hidden), ((reach, reach), (0, 0)))
        context = np.hstack([padded[start : start + count] for start in (0, reach, 2 * reach)])
        hidden += layer(f"layers.{number}", context).clip(0)
    logits = layer("out", layer_norm(hidden)) + 4 * weights["own"] * (levels - mean)
    mask: Floats = 0.5 + 0.5 * np.tanh(logits / 2)
    return mask


@cache
def _weights() -> dict[str, Floats]:
    return {k: v.astype(np.float32) for k, v in safetensors.numpy.load_file(WEIGHTS_FILE).items()}
