"""Text-to-speech (TTS), by the program espeak-ng."""

import io
import shutil
import subprocess

import soundfile

from kanosa.audio.sound import Sound

_MOST_LETTERS = 5_000


def read_aloud(
    text: str, language: str, voice: str = "f3", words_a_minute: int = 145
) -> Sound | None:
    """Return the text as speech, or None if espeak-ng is missing or lacks the language."""
    if not (text.strip() and language.replace("-", "").isalnum() and shutil.which("espeak-ng")):
        return None
    command = [
        "espeak-ng",
        "-b",
        "1",
        "-s",
        str(words_a_minute),
        "-v",
        f"{language}+{voice}",
        "--stdout",
    ]
    plain = text[:_MOST_LETTERS].replace("[[", " ")  # Those would start phonetic symbols.
    done = subprocess.run(
        command, input=plain.encode(errors="replace"), capture_output=True, check=False
    )
    if done.returncode or not done.stdout:
        return None
    return Sound(*soundfile.read(io.BytesIO(done.stdout), dtype="float32"))
