"""Recordings whose words lie beside them, in a text file of the same name."""

import operator
import re
from collections.abc import Sequence
from pathlib import Path

from kanosa.corpus.recording import Listing, Recording
from kanosa.errors import KanosaError
from kanosa.files import read_text
from kanosa.language.labels import normalised

_SUFFIXES = (".txt", ".lab", ".TXT", ".LAB")
_LABEL = re.compile(r"(?P<start>\d+\.?\d*)\s+(?P<end>\d+\.?\d*)(?:\s+(?P<text>.*))?")
_SCORE = re.compile(r"(?<=\S) -\d+\.\d{6}$")  # As HVite writes it after a label.
_LEAST_SAMPLES = 800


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
            recordings.append(Recording(audio, _words(path, audio), normalised(speaker)))
        except KanosaError as error:
            faults.append(str(error))
    return Listing(recordings, faults)


def _words(path: Path, audio: Path) -> str:
    """Return a transcript's words, without the two times that start each line of a label file."""
    text = read_text(path)
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    labels = [label for line in lines if (label := _LABEL.fullmatch(line))]
    if labels and len(labels) == len(lines) and _are_times(labels, path, audio):
        text = " ".join(_SCORE.sub("", label["text"] or "") for label in labels)
    return normalised(text)


def _are_times(labels: Sequence[re.Match[str]], path: Path, audio: Path) -> bool:
    """Tell whether the numbers are times in the recording, and not its words, as in 6 7 0 0."""
    starts, ends = ([float(label[side]) for label in labels] for side in ("start", "end"))
    if starts != sorted(starts) or any(map(operator.gt, starts, ends, strict=True)):
        return False
    has_points = any("." in label["start"] + label["end"] for label in labels)
    is_table = len(labels) > 1 or path.suffix.lower() == ".lab" or "\t" in labels[0][0]
    if has_points or (len(labels) > 1 and starts[1:] == ends[:-1] and starts[0] == 0):
        return is_table
    # Whole numbers count samples, as in TIMIT, or units of 100 ns, as in HTK.
    if (span := max(ends) - starts[0]) < _LEAST_SAMPLES:
        return False
    if is_table and starts[0] == 0:
        return True
    samples, rate = Recording(audio).read()
    return any(
        (0 if is_table else length / 2) < span and max(ends) <= 1.1 * length
        for length in (len(samples), len(samples) / rate * 1e7)
    )
