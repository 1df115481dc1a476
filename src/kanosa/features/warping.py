"""Frequency warping for vocal tract length normalisation (VTLN).

A factor below 1 is for a shorter vocal tract.
"""

from dataclasses import replace

import numpy as np

from kanosa.arrays import Floats
from kanosa.features.front_end import FrontEnd
from kanosa.features.mel import mel

_HIGH_KNEE = 0.7  # As a share of the band, which leaves room for the widest warp.


def warped_by(front_end: FrontEnd, factor: float) -> FrontEnd:
    """Return the front end with its filter bank warped by this factor."""
    low, high = front_end.low_hertz, front_end.high_hertz or front_end.rate / 2
    knees = {"warp_low_hertz": 1.5 * low + 50, "warp_high_hertz": _HIGH_KNEE * high}
    return replace(front_end, warp=factor, **knees)  # type: ignore[arg-type]


def unwarping(front_end: FrontEnd, factor: float) -> Floats:
    """Return the matrix from a frame of the warped filters to one of the plain filters."""
    plain, warped = (mel(each.corners[1:-1]) for each in (front_end, warped_by(front_end, factor)))
    shares = np.array([np.interp(plain, warped, channel) for channel in np.eye(len(plain))])
    return through_the_filter_bank(front_end, shares)


def through_the_filter_bank(front_end: FrontEnd, change: Floats) -> Floats:
    """Express a linear `change` to the log filter outputs as a matrix on frames of cepstra.

    For the cosine transform C it is pinv(C) @ change @ C, on the statics and each order of deltas.
    """
    to_cepstra, orders = front_end.cepstral_transform, 1 + len(front_end.delta_windows)
    statics, size = np.eye(front_end.dimension // orders), to_cepstra.shape[1]
    statics[:size, :size] = np.linalg.pinv(to_cepstra) @ change @ to_cepstra  # The energy stays.
    return np.kron(np.eye(orders), statics).astype(np.float32)
