"""Taking steady noise out of a recording, with a Wiener filter."""

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.spectra import powers_of, samples_of, spectra_of

_QUIET_SHARE = 0.15  # Of the frames, taken to hold noise alone.
_LEAST_GAIN = 0.25  # Removing more leaves twittering, which harms more than the noise did.


def denoised(recordings: Ragged, rate: int) -> Ragged:
    """Return the recordings with their steady noise reduced.

    Each bin of the short-time spectrum is multiplied by max(1 - N / P, 0.25), where P is its
    smoothed power and N is its mean power in the recording's quietest 15% of frames.
    """
    return Ragged.of([_wiener_filter(samples, rate) for samples in recordings])


def _wiener_filter(samples: Floats, rate: int) -> Floats:
    from scipy.ndimage import uniform_filter  # Slow to import, and most models have no use for it.

    powers = powers_of(spectra := spectra_of(samples, rate))
    quietest = powers.sum(axis=1).argsort()[: 1 + int(_QUIET_SHARE * len(powers))]
    noise = uniform_filter(powers[quietest].mean(axis=0), 3)
    gains = np.maximum(1 - noise / (np.abs(uniform_filter(powers, 3)) + 1e-20), _LEAST_GAIN)
    return samples_of(spectra * gains, rate, len(samples))
