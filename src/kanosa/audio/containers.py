"""Phones' voice memos and browsers' recordings, which libsndfile cannot read, through PyAV."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kanosa.audio.sound import NO_SAMPLES, Sound, require_short_enough
from kanosa.errors import KanosaError, require

# Named, so that no file can pass for a playlist, and have others opened or downloaded.
FORMATS = {
    ".m4a": "mp4",
    ".mp4": "mp4",
    ".3gp": "mp4",
    ".aac": "aac",
    ".webm": "webm",
    ".wma": "asf",
    ".amr": "amr",
}

_BLOCK_FRAMES = 1 << 20
_LOST_SECONDS = 0.5


def read_container(
    path: Path, start: float, end: float | None, channel: int | None
) -> Iterator[Sound]:
    """Yield the part of a file between two times in blocks, as `files.read_blocks` does."""
    try:
        import av
    except ImportError:
        raise KanosaError(
            f'{path.suffix} files need PyAV; in the clone, run: pip install ".[memos]"'
        ) from None
    try:
        with (
            path.open("rb") as file,
            av.open(file, format=FORMATS[path.suffix.lower()]) as container,
        ):
            require(container.streams.audio, "holds no sound")
            stream, count, kept = container.streams.audio[0], 0, 0
            resampler = av.AudioResampler("fltp", frame_size=_BLOCK_FRAMES)
            for block in _blocks(container.decode(stream), resampler):
                rate, samples = block.sample_rate, block.to_ndarray().T
                first, last = (max(round(t * rate) - count, 0) for t in (start, end or 1e9))
                require_short_enough(count := count + len(samples), rate, samples.shape[1])
                if len(own := samples[first:last]):
                    kept += len(own)
                    yield Sound.of(
                        own if channel is None else own[:, min(channel, own.shape[1] - 1)], rate
                    )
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
        raise KanosaError(
            f"is damaged, or is no {path.suffix} file; convert or remove it"
        ) from error


def _blocks(frames: Iterator[Any], resampler: Any) -> Iterator[Any]:
    for frame in frames:
        yield from resampler.resample(frame)
    yield from resampler.resample(None)
