"""Recordings whose words lie beside them, in a text file of the same name."""

from collections.abc import Sequence
from pathlib import Path

from kanosa.corpus.recording import Listing, Recording
from kanosa.errors import KanosaError
from kanosa.files import read_text
from kanosa.language.labels import normalised

_SUFFIXES = (".txt", ".lab", ".TXT", ".LAB")


def transcript_beside(audio: Path) -> Path | None:
    """Return the .txt or .lab file that has a recording's name, if there is one."""
    return next(
        (path for suffix in _SUFFIXES if (path := audio.with_suffix(suffix)).is_file()), None
    )


def read_transcribed(files: Sequence[Path], top: Path) -> Listing:
    """List audio files with the transcripts beside them. A folder below `top` names a speaker."""
    recordings, faults = [], []
    for audio in files:
        speaker = "" if audio.parent == top else audio.relative_to(top).parts[0]
        try:
            if not (path := transcript_beside(audio)):
                raise KanosaError(
                    f"{audio}: has no transcript; write its words in {audio.stem}.txt"
                )
            recordings.append(Recording(audio, _words(read_text(path)), normalised(speaker)))
        except KanosaError as error:
            faults.append(str(error))
    return Listing(recordings, faults)


def _words(text: str) -> str:
    """Return a transcript's words, without the two times that start each line of a label file."""
    rows = [fields for line in text.splitlines() if (fields := line.split(None, 2))]
    if all(len(row) == 3 and (row[0] + row[1]).replace(".", "").isdigit() for row in rows):
        text = " ".join(row[2] for row in rows)
    return normalised(text)
