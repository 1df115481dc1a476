"""Sound between the page and the server."""

from typing import Annotated

import numpy as np
from fastapi import Body, Depends, Query, Response

from kanosa.arrays import Floats
from kanosa.audio.files import as_wav
from kanosa.audio.sound import Sound
from kanosa.errors import require

Rate = Annotated[int, Query(ge=4_000, le=192_000)]
Upload = Annotated[bytes, Body(media_type="application/octet-stream")]


def samples_in(content: bytes) -> Floats:
    """Return the samples in a message of little-endian 32-bit floats, clipped to ±1."""
    samples = np.frombuffer(content, "<f4", len(content) // 4)
    require(np.isfinite(samples).all(), "the microphone gave no sound that can be used")
    return samples.clip(-1, 1)


def _sound(content: Upload, rate: Rate) -> Sound:
    return Sound.of(samples_in(content), rate)


Spoken = Annotated[Sound, Depends(_sound)]


def playable(sound: Sound | None) -> Response:
    """Return a sound as a WAV response, or "204 No Content" if there is none."""
    return Response(as_wav(sound), media_type="audio/wav") if sound else Response(status_code=204)
