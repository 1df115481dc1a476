"""Warping the frequency axis, for vocal tracts of other lengths. Below 1 is for a shorter one."""

from dataclasses import replace

import numpy as np

from kanosa.arrays import Floats
from kanosa.features.front_end import FrontEnd
from kanosa.features.mel import mel

_HIGH_KNEE = 0.7  # As a share of the band, which leaves room for the widest warp.


def warped_by(front_end: FrontEnd, factor: float) -> FrontEnd:
    low, high = front_end.low_hertz, front_end.high_hertz or front_end.rate / 2
    knees = {"warp_low_hertz": 1.5 * low + 50, "warp_high_hertz": _HIGH_KNEE * high}
    return replace(front_end, warp=factor, **knees)  # type: ignore[arg-type]


def unwarping(front_end: FrontEnd, factor: float) -> Floats:
    """The matrix from a frame as the warped filters give it to one as the plain ones would."""
    plain, warped = (mel(each.corners[1:-1]) for each in (front_end, warped_by(front_end, factor)))
    shares = np.array([np.interp(plain, warped, channel) for channel in np.eye(len(plain))])
    return through_the_filter_bank(front_end, shares)


def through_the_filter_bank(front_end: FrontEnd, change: Floats) -> Floats:
    """A linear `change` to the log filter outputs, as one to whole frames of cepstra."""
    to_cepstra, orders = front_end.cepstral_transform, 1 + len(front_end.delta_windows)
    statics, size = np.eye(front_end.dimension // orders), to_cepstra.shape[1]
    statics[:size, :size] = np.linalg.pinv(to_cepstra) @ change @ to_cepstra  # The energy stays.
    return np.kron(np.eye(orders), statics).astype(np.float32)
