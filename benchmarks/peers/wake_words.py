"""Two wake-word engines from PyPI: openWakeWord (`pyopen-wakeword`), and `local-wake`."""

from collections.abc import Callable, Sequence

import numpy as np

from kanosa.arrays import Floats
from kanosa.corpus import Recording

RATE = 16_000
_BUFFER, _SLIDE = 2 * RATE, RATE // 4  # local-wake's defaults.


def open_wake_word() -> Callable[[Sequence[Floats]], None]:
    """Return a function that listens to blocks of samples for "hey Jarvis"."""
    from pyopen_wakeword import Model, OpenWakeWord, OpenWakeWordFeatures

    detector = OpenWakeWord.from_builtin(Model.HEY_JARVIS)
    features = OpenWakeWordFeatures.from_builtin()

    def listen(blocks: Sequence[Floats]) -> None:
        for block in blocks:
            for own in features.process_streaming((block * 32_767).astype(np.int16).tobytes()):
                list(detector.process_streaming(own))

    return listen


class LocalWake:
    """Compares an embedding of the sound with that of each take, by dynamic time warping (DTW)."""

    def __init__(self, takes: Sequence[Recording]) -> None:
        self._takes = [(take.text, self._embedding(self._samples(take))) for take in takes]

    def recognise(self, recording: Recording) -> str:
        """Return the text of the nearest take."""
        return self._nearest(self._samples(recording))

    def listen(self, blocks: Sequence[Floats]) -> None:
        """Do the work of its `listen`, which needs a sound card: compare a sliding buffer."""
        samples = np.pad(np.concatenate(blocks), (_BUFFER, 0))
        for start in range(_SLIDE, len(samples) - _BUFFER + 1, _SLIDE):
            self._nearest(samples[start : start + _BUFFER])

    def _nearest(self, samples: Floats) -> str:
        from lwake.features import dtw_cosine_normalized_distance as distance

        heard = self._embedding(samples)
        return min(self._takes, key=lambda take: distance(heard, take[1]))[0]

    @staticmethod
    def _samples(recording: Recording) -> Floats:
        """Pad with silence, since each of its embeddings takes in 0.8 s."""
        return np.pad(recording.read().resampled(RATE).samples, RATE * 2 // 5)

    @staticmethod
    def _embedding(samples: Floats) -> Floats:
        from lwake.features import extract_embedding_features

        return np.asarray(extract_embedding_features(y=samples))
