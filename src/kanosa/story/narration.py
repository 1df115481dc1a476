"""A segment as sound: its recording, or else its text read aloud."""

import io
import shutil
import subprocess

import soundfile

from kanosa.audio.files import read_sound
from kanosa.audio.sound import Sound
from kanosa.story.books import Book
from kanosa.story.engine import Segment

_MOST_LETTERS, _WORDS_A_MINUTE = 5_000, 145


def narration(book: Book, segment: Segment) -> Sound | None:
    if file := book.file(segment.audio):
        return read_sound(file)
    return read_aloud(segment.speech, book.story.language)


def read_aloud(text: str, language: str) -> Sound | None:
    """By espeak-ng. None if that is not installed, or does not know the language."""
    if not (text.strip() and language.replace("-", "").isalnum() and shutil.which("espeak-ng")):
        return None
    command = [
        "espeak-ng",
        "-b",
        "1",
        "-z",
        "-s",
        str(_WORDS_A_MINUTE),
        "-v",
        f"{language}+f3",
        "--stdout",
    ]
    plain = text[:_MOST_LETTERS].replace("[[", " ")  # Those would start phonetic symbols.
    done = subprocess.run(
        command, input=plain.encode(errors="replace"), capture_output=True, check=False
    )
    if done.returncode or not done.stdout:
        return None
    return Sound(*soundfile.read(io.BytesIO(done.stdout), dtype="float32"))
