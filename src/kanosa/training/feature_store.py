"""The frames of any shard, on any worker: from the cache, or else from the audio."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.errors import require
from kanosa.features import FeatureExtractor, FrontEnd
from kanosa.features.splicing import projected
from kanosa.hmm.initial import moments_of
from kanosa.model.container import Contents
from kanosa.training.augmentation import AugmentationSource
from kanosa.training.cache import Cache, digest
from kanosa.training.extraction import ExtractedFeatures, extract_features
from kanosa.training.shards import Shard

_MOMENT_FRAMES = 1_000  # Of each shard: plenty for a mean and a variance.


class ShardFeatures(NamedTuple):
    """The sequences of a shard: its utterances, and then their altered copies."""

    frames: Ragged
    speech: Array
    """Where the speech lies. Isolated takes have `extraction.speech_spans`, and sentences have a
    flag for each frame."""

    def with_frames(self, frames: Ragged) -> ShardFeatures:
        """Return other frames for the same sequences."""
        return ShardFeatures(frames, self.speech)


class ShardSummary(NamedTuple):
    """What a recipe needs to know of a shard's features, which themselves stay with a worker."""

    lengths: Integers
    """The number of frames in each sequence."""
    speech_lengths: Array
    """For each utterance, how many frames its speech lasts."""
    moments: Floats
    """The `moments_of` a sample of the front end's frames."""
    rates: list[int]
    """For each utterance, the rate at which it was recorded."""


FeatureMap = Callable[[Shard, ShardFeatures], ShardFeatures]
"""A change to a shard's features. It must give the same result whenever it is called."""


@dataclass(frozen=True, eq=False)
class FeatureStore:
    """Gives the features of shards. It is small, and is sent to workers with each piece of work."""

    front_end: FeatureExtractor
    augmentation: AugmentationSource
    cache: Cache
    settings_key: str
    """A cache key for the front end and the augmentation."""
    maps: tuple[FeatureMap, ...] = ()
    """These are applied in turn to the front end's frames."""
    maps_key: str = ""
    """A cache key for the maps. Without one, their result is not kept."""

    @classmethod
    def of(
        cls, front_end: FeatureExtractor, augmentation: AugmentationSource, cache: Cache
    ) -> Self:
        """Make a store of the front end's own frames."""
        return cls(
            front_end,
            augmentation,
            cache,
            digest(_settings(front_end), augmentation.key, ExtractedFeatures._fields),
        )

    def __call__(self, shard: Shard) -> ShardFeatures:
        """Return the shard's features, after the maps."""
        if not self.maps_key:
            return self._mapped(shard)
        key = self.settings_key, self.maps_key, shard.key
        return self.cache.kept(key, partial(self._mapped, shard))

    def mapped(self, feature_map: FeatureMap, key: str = "") -> Self:
        """Return a store with one more map. With a `key`, which names it, its results are kept."""
        return replace(self, maps=(*self.maps, feature_map), maps_key=self.maps_key + key)

    def transformed(self, transform: Floats | None) -> Self:
        """Return a store of the frames that a model with this transform reads."""
        if transform is None:
            return self
        return self.mapped(
            lambda _, features: features.with_frames(projected(features.frames, transform)),
            digest(transform.shape, transform.tobytes().hex()),
        )

    def takes(self, shard: Shard) -> ShardFeatures:
        """Return the features of a shard of isolated takes, without their altered copies."""
        frames, spans = self(shard)
        count = len(shard.utterances)
        return ShardFeatures(frames.part(0, count), spans[:count])

    def summary(self, shard: Shard) -> ShardSummary:
        """Read a shard for the first time, or raise UnreadableError."""
        description, arrays = self._stored(shard, self._extracted)
        frames = Ragged(arrays["frames"], arrays["offsets"])
        moments = moments_of(frames.values[:: 1 + len(frames.values) // _MOMENT_FRAMES])
        return ShardSummary(frames.lengths, arrays["speech_lengths"], moments, description["rates"])

    def _mapped(self, shard: Shard) -> ShardFeatures:
        arrays = self._stored(shard, self._extracted_again).arrays
        features = ShardFeatures(Ragged(arrays["frames"], arrays["offsets"]), arrays["speech"])
        for feature_map in self.maps:
            features = feature_map(shard, features)
        return features

    def _stored(self, shard: Shard, make: Callable[[Shard], Contents]) -> Contents:
        return self.cache.stored(f"{shard.audio_key}-{self.settings_key}", partial(make, shard))

    def _extracted(self, shard: Shard) -> Contents:
        extracted = extract_features(shard, self.front_end, self.augmentation)
        arrays = {
            "frames": extracted.frames.values,
            "offsets": extracted.frames.offsets,
            "speech": extracted.speech,
            "speech_lengths": extracted.speech_lengths,
        }
        return Contents({"rates": extracted.rates}, arrays)

    def _extracted_again(self, shard: Shard) -> Contents:
        require(
            shard.present_audio_key() == shard.audio_key,
            f"{shard.recordings[0].name}, or one near it, changed during training",
        )
        return self._extracted(shard)


def _settings(front_end: FeatureExtractor) -> object:
    """Return something whose `repr` tells this front end from any that gives other frames."""
    if isinstance(front_end, FrontEnd):
        return front_end
    projection = zlib.crc32(front_end.projection.tobytes())
    return front_end.rate, front_end.pretrained, front_end.denoise, projection
