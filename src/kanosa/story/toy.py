"""Playing with no screen: on a speaker and a microphone, or from recorded answers."""

import logging
import queue
from collections.abc import Callable, Iterable
from contextlib import suppress

from kanosa.api import Recognizer
from kanosa.audio.espeak import read_aloud
from kanosa.audio.files import read_sound
from kanosa.audio.live import Loudspeaker, microphone
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording
from kanosa.errors import KanosaError
from kanosa.story.books import Book
from kanosa.story.engine import Answer, Segment
from kanosa.story.listener import Playing

Show = Callable[[Segment], None]

_log = logging.getLogger(__name__)


def narration(book: Book, segment: Segment) -> Sound | None:
    """Return a segment's recording, or else its text read aloud, or None if neither can be had."""
    try:
        if file := book.file(segment.audio):
            return read_sound(file)
    except KanosaError as error:
        _log.warning("%s", error)
    return read_aloud(segment.speech, book.story.language)


def play_recorded(
    recognizer: Recognizer,
    book: Book,
    answers: Iterable[Recording],
    show: Show,
    start: str | None = None,
) -> Segment:
    """Play until the story or the recorded answers end, and return the last segment."""
    playing = Playing(recognizer, book, recognizer.rate, start)
    show(playing.engine.segment)
    for answer in answers:
        if not playing.engine.segment.choices:
            break
        playing.narrated()
        if segment := playing.answered(answer.read()):
            show(segment)
    return playing.engine.segment


def play_live(
    recognizer: Recognizer,
    book: Book,
    keys: queue.SimpleQueue[Answer],
    show: Show,
    start: str | None = None,
    device: str | None = None,
) -> None:
    """Play on the loudspeaker and the microphone until the story ends. `keys` count as taps."""
    with microphone(device) as source, Loudspeaker() as speaker:
        playing = Playing(recognizer, book, source.rate, start)
        engine = playing.engine

        def present(segment: Segment) -> None:
            show(segment)
            speaker.play(narration(book, segment))
            playing.prepare()

        present(engine.segment)
        for chunk in source.chunks():
            segment = playing.feed(chunk)
            with suppress(queue.Empty):
                segment = segment or engine.tapped(keys.get_nowait())
            if segment:
                present(segment)
            elif not (engine.is_listening or speaker.is_playing) and source.waiting.empty():
                if not engine.segment.choices:
                    return
                playing.narrated()
