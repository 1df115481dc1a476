"""Augmentation of cepstra: frames as another throat and microphone might have given them."""

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged
from kanosa.features.front_end import FrontEnd
from kanosa.features.mel import warping
from kanosa.features.warping import through_the_filter_bank
from kanosa.jit import kernel

# Standard deviations, in log units.
_WARP = 0.06
_COLOURING = 0.7  # Of the slowest ripple across the spectrum; each faster one is weaker.


class Variation:
    """A random vocal tract length perturbation (VTLP) and channel for each take.

    Both changes are linear in cepstra, so no audio need be analysed again.
    """

    def __init__(self, front_end: FrontEnd) -> None:
        channels, cepstra = front_end.channels, front_end.cepstra
        to_cepstra = front_end.cepstral_transform[:, :cepstra]
        band = front_end.low_hertz, front_end.high_hertz or front_end.rate / 2

        def warp(factor: float) -> Floats:
            return through_the_filter_bank(front_end, warping(channels, *band, factor))

        deviations = np.linspace(-2.5, 2.5, 21)
        self._warps = np.array([warp(factor) for factor in np.exp(_WARP * deviations)])
        self._chances = np.exp(-(deviations**2) / 2) / np.exp(-(deviations**2) / 2).sum()
        # A ripple of height 1 in the spectrum moves one cepstrum, by this much.
        ripples = np.linalg.norm(to_cepstra, axis=0) * np.sqrt(channels / 2)
        left_in = 1 - front_end.mean_removal
        self._colouring = _COLOURING * left_in * ripples / np.arange(1, cepstra + 1)

    def __call__(self, takes: Ragged, random: np.random.Generator) -> Ragged:
        drawn = random.choice(len(self._warps), len(takes), p=self._chances)
        colours = random.normal(0, self._colouring, (len(takes), len(self._colouring)))
        return takes.with_values(_varied(takes.values, takes.offsets, self._warps, drawn, colours))


@kernel
def _varied(
    frames: Floats, offsets: Integers, warps: Floats, drawn: Integers, colours: Floats
) -> Floats:
    varied = np.empty_like(frames)
    for take in range(len(drawn)):
        start, stop = offsets[take], offsets[take + 1]
        np.dot(frames[start:stop], warps[drawn[take]], varied[start:stop])
        for frame in range(start, stop):
            for cepstrum in range(colours.shape[1]):
                varied[frame, cepstrum] += np.float32(colours[take, cepstrum])
    return varied
