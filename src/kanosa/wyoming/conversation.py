"""What one client's events mean, with no input or output of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from wyoming import info
from wyoming.asr import Transcript
from wyoming.event import Event
from wyoming.ping import Pong
from wyoming.wake import Detection, NotDetected

import kanosa
from kanosa.api import Recognizer
from kanosa.arrays import Array
from kanosa.audio.sound import Sound
from kanosa.decoding.stream import SpotStream
from kanosa.errors import require

MOST_SECONDS = 30
_RATES, _WIDTHS, _CHANNELS = range(4_000, 192_001), range(1, 5), range(1, 9)


class Service(NamedTuple):
    """What the server offers to every client: a recogniser, and perhaps wake words."""

    recognizer: Recognizer
    name: str
    language: str
    wake_words: Sequence[str] = ()
    false_alarms: float | None = None

    def info(self) -> info.Info:
        """Return the description with which the server answers `describe`."""
        credit = info.Attribution("Kanosa", "")

        def named(name: str) -> tuple[str, info.Attribution, bool, str, str]:
            return name, credit, True, name, kanosa.__version__

        words = [info.WakeModel(*named(word), [self.language], word) for word in self.wake_words]
        return info.Info(
            asr=[
                info.AsrProgram(
                    *named("kanosa"), [info.AsrModel(*named(self.name), [self.language])]
                )
            ],
            wake=[info.WakeProgram(*named("kanosa"), words)] if words else [],
        )


class Conversation:
    """One client's state. Its audio is transcribed, unless `detect` has asked for wake words."""

    def __init__(self, service: Service) -> None:
        self._service, self._wanted = service, list[str]()
        self._start_again()

    def _start_again(self) -> None:
        self._format: tuple[int, ...] | None = None
        self._spotting: SpotStream | None = None
        self._chunks: list[Array] = []
        self._odd_bytes, self._count, self._has_detected = b"", 0, False
        self._began_at = 0  # In milliseconds, by the client's clock.

    def replies(self, event: Event) -> list[Event]:
        """Take the client's next event, and return the events to send back, which may be none."""
        require(isinstance(event.data, dict), "an event's data must be an object")
        match event.type:
            case "describe":
                return [self._service.info().event()]
            case "ping":
                return [Pong(event.data.get("text")).event()]
            case "transcribe" | "detect":
                self._wanted = self._named(event) if event.type == "detect" else []
                self._start_again()
            case "audio-start":
                self._start_again()
            case "audio-chunk":
                if not self._format and type(stamp := event.data.get("timestamp")) is int:
                    self._began_at = stamp
                return self._hear(self._samples(event))
            case "audio-stop":
                replies = self._last_detections() if self._wanted else [self._transcript()]
                self._start_again()
                return replies
        return []

    def _named(self, event: Event) -> list[str]:
        offered, names = self._service.wake_words, event.data.get("names")
        require(offered, "there are no wake words; start kanosa serve with -k")
        require(names is None or isinstance(names, list), "names must be a list")
        wanted = [word for word in offered if not names or word in names]
        require(wanted, f"none of those is a wake word; there are: {', '.join(offered)}")
        return wanted

    def _samples(self, event: Event) -> Array:
        given = tuple(event.data.get(name) for name in ("rate", "width", "channels"))
        require(
            all(
                type(n) is int and n in own
                for n, own in zip(given, (_RATES, _WIDTHS, _CHANNELS), strict=True)
            ),
            "audio needs a rate of 4,000 to 192,000, a width of 1 to 4, and 1 to 8 channels",
        )
        require(self._format in (None, given), "the format changed in the midst of the audio")
        _, width, channels = self._format = tuple(int(n or 0) for n in given)
        content = self._odd_bytes + (event.payload or b"")
        whole = len(content) - len(content) % (width * channels)
        self._odd_bytes, octets = content[whole:], np.frombuffer(content, np.uint8, whole)
        # Single bytes are unsigned, as in WAV files. Wider samples are the top of 32 bits.
        samples = (
            octets
            if width == 1
            else np.pad(octets.reshape(-1, width), ((0, 0), (4 - width, 0))).view("<i4")
        )
        return samples.reshape(-1, channels)

    def _hear(self, samples: Array) -> list[Event]:
        assert self._format
        service, rate = self._service, self._format[0]
        if self._wanted:
            self._spotting = self._spotting or service.recognizer.spot_stream(
                self._wanted, rate, false_alarms=service.false_alarms
            )
            return self._detections(self._spotting.feed(samples))
        self._count += len(samples)
        if self._count > MOST_SECONDS * rate:
            self._chunks.clear()
        elif len(samples):
            self._chunks.append(Sound.of(samples, rate, whole=False).samples)
        return []

    def _detections(self, hits: Sequence[kanosa.Hit]) -> list[Event]:
        self._has_detected |= bool(hits)
        return [Detection(h.keyword, self._began_at + round(1000 * h.end)).event() for h in hits]

    def _last_detections(self) -> list[Event]:
        found = self._detections(self._spotting.finish()) if self._spotting else []
        return found if self._has_detected else [NotDetected().event()]

    def _transcript(self) -> Event:
        """Recognise the audio so far. The protocol has no refusal but an empty text."""
        text = None
        if self._format and self._chunks:
            text = self._service.recognizer.recognize(
                (np.concatenate(self._chunks), self._format[0])
            ).text
        return Transcript(text or "").event()
