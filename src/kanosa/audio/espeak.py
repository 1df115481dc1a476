"""Speech synthesis and phonemes from eSpeak NG, whose library and data come in espeakng-loader."""

import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import espeakng_loader
import numpy as np
from cachetools import LRUCache

from kanosa.audio import espeak_program
from kanosa.audio.sound import Sound
from kanosa.errors import require

_MOST_LETTERS = 5_000
_transcriptions, _lock = LRUCache[tuple[str, str], str](50_000), threading.Lock()


def read_aloud(
    text: str, language: str, voice: str = "f3", words_a_minute: int = 145
) -> Sound | None:
    """Return the text as synthetic speech, or None if there is none, as for an unknown language."""
    if not (text.strip() and language.replace("-", "").isalnum()):
        return None
    plain = text[:_MOST_LETTERS].replace("\0", " ")
    done = _run(language=language, variant=voice, text=plain, words_a_minute=words_a_minute)
    rate, samples = done.stdout[:4], done.stdout[4:]
    if done.returncode or not samples:
        return None
    return Sound.of(np.frombuffer(samples, np.int16), int.from_bytes(rate))


def phonemes(texts: Sequence[str], language: str) -> list[str]:
    """Return each text in the IPA, with spaces between its phones.

    A change of language is marked by its code in brackets, as (en). Answers are remembered, since
    each run of the program takes as long as some hundreds of words.
    """
    with _lock:
        known = {text: _transcriptions.get((language, text)) for text in texts}
    missing = [text for text, own in known.items() if own is None]
    new = (
        dict(zip(missing, _transcribed(missing, language), strict=True))
        if missing or not texts
        else {}
    )
    with _lock:
        _transcriptions.update({(language, text): own for text, own in new.items()})
    return [known[text] or new.get(text, "") for text in texts]


def _transcribed(texts: Sequence[str], language: str) -> list[str]:
    done = _run(language=language, texts=list(texts))
    require(
        done.returncode != espeak_program.UNKNOWN_VOICE,
        f"espeak-ng does not know {language}; give a code such as mr, hi or pt-br",
    )
    cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    require(not done.returncode, f"espeak-ng failed on words in {language} ({cause or 'a crash'})")
    return list(json.loads(done.stdout))


def _run(**request: object) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        [sys.executable, "-I", "-S", espeak_program.__file__],
        input=json.dumps(request | {"library": espeakng_loader.get_library_path()}).encode(),
        cwd=Path(espeakng_loader.get_data_path()).parent,
        capture_output=True,
        check=False,
    )
