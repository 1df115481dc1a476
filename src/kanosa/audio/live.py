"""Samples as they come, from a microphone or through a pipe; and a loudspeaker."""

import io
import logging
import queue
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from kanosa.arrays import Floats
from kanosa.audio.sound import Sound
from kanosa.errors import KanosaError, require

_CHUNK_SECONDS = 0.025
_MOST_WAITING = 2400  # Chunks: a minute.
_TIMEOUT_SECONDS = 5
_NO_PORTAUDIO = (
    "the microphone needs the PortAudio library; install it (Debian and Ubuntu: "
    "sudo apt install libportaudio2; Fedora: sudo dnf install portaudio)"
)
_NO_MICROPHONE = (
    "plug one in, and allow this program to use it; on Linux, PulseAudio and PipeWire also need "
    "their ALSA plug-in (sudo apt install libasound2-plugins or pipewire-alsa)"
)
_log = logging.getLogger(__name__)


class Microphone(NamedTuple):
    """An open microphone, with the queue of chunks that it has recorded."""

    rate: int
    waiting: queue.Queue[Floats]

    def chunks(self) -> Iterator[Floats]:
        """Yield chunks without end. Sound that comes while the caller is busy waits for it."""
        while True:
            try:
                yield self.waiting.get(timeout=_TIMEOUT_SECONDS)
            except queue.Empty:
                raise KanosaError("the microphone has stopped; is it still plugged in?") from None


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise KanosaError(_NO_PORTAUDIO) from error
    return sounddevice


class Loudspeaker:
    """The default output device, as a context manager. It plays while the program goes on."""

    def __enter__(self) -> Loudspeaker:
        self._sounddevice, self._has_begun = _sounddevice(), False
        return self

    def __exit__(self, *_: object) -> None:
        self._sounddevice.stop()

    def play(self, sound: Sound | None) -> None:
        """Stop whatever is playing, and start the sound if there is one."""
        self._sounddevice.stop()
        self._has_begun = bool(sound)
        try:
            if sound:
                rate = self._sounddevice.query_devices(kind="output")["default_samplerate"]
                self._sounddevice.play(*sound.resampled(round(rate)))
        except self._sounddevice.PortAudioError as error:
            raise KanosaError(f"the speaker cannot be opened ({error}); plug one in") from error

    @property
    def is_playing(self) -> bool:
        """Whether the latest sound has yet to finish."""
        return self._has_begun and self._sounddevice.get_stream().active


@contextmanager
def microphone(device: str | None = None, rate: int | None = None) -> Iterator[Microphone]:
    """Open the default microphone, or one by its number or part of its name.

    Unless a `rate` is given, it records at the device's own.
    """
    sounddevice = _sounddevice()
    waiting, has_lost = queue.Queue[Floats](_MOST_WAITING), False

    def keep(samples: Floats, _count: int, _time: Any, status: Any) -> None:
        nonlocal has_lost
        if (status.input_overflow or waiting.full()) and not has_lost:
            has_lost = True
            _log.warning("Some sound was lost, as this computer could not keep up.")
        if not waiting.full():
            waiting.put(samples[:, 0].copy())

    chosen = int(device) if device and device.isdecimal() else device
    try:
        rate = rate or round(sounddevice.query_devices(chosen, "input")["default_samplerate"])
        stream = sounddevice.InputStream(
            rate, round(_CHUNK_SECONDS * rate), chosen, 1, callback=keep
        )
        stream.start()
    except (sounddevice.PortAudioError, ValueError) as error:
        inputs = [each for each in sounddevice.query_devices() if each["max_input_channels"]]
        require(inputs, f"there is no microphone; {_NO_MICROPHONE}")
        listed = "".join(f"\n  {each['index']}  {each['name']}" for each in inputs)
        raise KanosaError(
            f"the microphone cannot be opened ({error}); try another --rate or --device:{listed}"
        ) from error
    try:
        yield Microphone(rate, waiting)
    finally:
        stream.close()


def raw_chunks(pipe: io.BufferedReader) -> Iterator[Floats]:
    """Yield a pipe's 16-bit little-endian mono samples as floats, as soon as they come."""
    odd = b""
    while content := pipe.read1(1 << 16):
        content = odd + content
        odd = content[len(content) // 2 * 2 :]
        yield np.frombuffer(content, "<i2", len(content) // 2) / np.float32(1 << 15)
