"""Phones' voice memos and browsers' recordings, which libsndfile cannot read, through PyAV."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from kanosa.audio.sound import NO_SAMPLES, Sound, channel_of, require_short_enough
from kanosa.errors import KanosaError, require

# The demuxer is named, so that no file can pass for a playlist, and have others opened or fetched.
_SIGNATURES = {
    "mp4": rb"....(?:ftyp|moov|mdat|wide|free)",
    "webm": rb"\x1a\x45\xdf\xa3",
    "asf": rb"\x30\x26\xb2\x75",
    "amr": rb"#!AMR",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
}

_BLOCK_FRAMES = 1 << 20
_LOST_SECONDS = 0.5


def demuxer_for(path: Path) -> str | None:
    """Return FFmpeg's name for a file's container by its first bytes, whatever it is called."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                if (head := file.read(10)).startswith(b"ID3"):  # Its size has 7 bits a byte.
                    file.seek(10 + sum(byte << 7 * n for n, byte in enumerate(head[:5:-1])))
                    head = file.read(10)
            found = (name for name, own in _SIGNATURES.items() if re.match(own, head, re.DOTALL))
            return next(found, None)
    return None


def read_container(
    path: Path, demuxer: str, start: float, end: float | None, channel: int | None
) -> Iterator[Sound]:
    """Yield the part of a file between two times in blocks, as `files.read_blocks` does."""
    import av  # It is slow to import, and most files need none of it.

    try:
        with path.open("rb") as file, av.open(file, format=demuxer) as container:
            require(container.streams.audio, "holds no sound")
            stream, count, kept = container.streams.audio[0], 0, 0
            resampler = av.AudioResampler("fltp", frame_size=_BLOCK_FRAMES)
            for block in _blocks(container.decode(stream), resampler):
                rate, samples = block.sample_rate, block.to_ndarray().T
                first, last = (max(round(t * rate) - count, 0) for t in (start, end or 1e9))
                require_short_enough(count := count + len(samples), rate, samples.shape[1])
                if len(own := samples[first:last]):
                    kept += len(own)
                    yield Sound.of(channel_of(own, channel), rate)
            require(kept, NO_SAMPLES)
            # A bare stream's length is only a guess.
            promised = container.duration if container.format.name not in ("aac", "amr") else 0
            is_whole = (
                container.streams.video
                or (promised or 0) / av.time_base < count / rate + _LOST_SECONDS
            )
            require(is_whole, "is truncated: it ends before it should; copy or record it again")
    except (av.FFmpegError, ValueError, OSError) as error:
        if isinstance(error, KanosaError):
            raise
        raise KanosaError("is damaged, or its codec is unknown; convert or remove it") from error


def _blocks(frames: Iterator[Any], resampler: Any) -> Iterator[Any]:
    for frame in frames:
        yield from resampler.resample(frame)
    yield from resampler.resample(None)
