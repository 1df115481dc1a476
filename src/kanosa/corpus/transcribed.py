"""Recordings whose words lie beside them, in a text file or a TextGrid of the same name."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from kanosa.corpus.folder_names import name_of
from kanosa.corpus.recording import Listing, Recording
from kanosa.corpus.textgrids import TEXTGRID_SUFFIXES, TextGridTranscript, read_textgrid_transcript
from kanosa.errors import KanosaError
from kanosa.files import read_text
from kanosa.language.labels import normalised
from kanosa.notices import warn

_SUFFIXES = (".txt", ".lab", ".TXT", ".LAB", *TEXTGRID_SUFFIXES)
_TIME = r"\d+(?:[.,]\d+)?"
_LABEL = re.compile(rf"(?P<start>{_TIME})\s+(?P<end>{_TIME})(?:\s+(?P<text>.*))?")
# HVite follows a label with its score and, if that label is a phone, perhaps with its word.
_SCORE = re.compile(r"(?<=\S) -\d+\.\d{6}(?: (?P<word>\S+).*)?$")
_FREQUENCIES = "\\\t"  # Audacity starts such a line so, below a label.
_LEAST_SECONDS, _OVERSHOOT_SECONDS = 0.1, 0.5
_log = logging.getLogger(__name__)


def transcript_beside(audio: Path) -> Path | None:
    """Return the .txt file, .lab file or TextGrid that has a recording's name, if there is one."""
    return next(
        (path for suffix in _SUFFIXES if (path := audio.with_suffix(suffix)).is_file()), None
    )


class TranscribedFolder:
    """Audio files with transcripts beside them. A folder below `top` names a speaker."""

    def __init__(self, files: Sequence[Path], top: Path) -> None:
        self._transcripts, self._top = {audio: transcript_beside(audio) for audio in files}, top
        self._textgrids: dict[Path, TextGridTranscript] = {}

    def is_transcribed(self) -> bool:
        """Tell whether at least half of the files have a transcript."""
        return 2 * sum(map(self._has_transcript, self._transcripts)) >= len(self._transcripts) > 0

    def listing(self) -> Listing:
        """List the recordings. A text keeps its line breaks, by which speakers' names are told."""
        recordings, faults = list[Recording](), []
        for audio, path in self._transcripts.items():
            try:
                if not path:
                    advice = f"write its words in {audio.stem}.txt"
                    raise KanosaError(f"{audio}: has no transcript; {advice}")
                if path.suffix in TEXTGRID_SUFFIXES:
                    recordings += self._textgrid(path, audio).checked_utterances()
                else:
                    recordings.append(Recording(audio, _words(path, audio), self._speaker(audio)))
            except KanosaError as error:
                faults.append(str(error))
        sources = {audio: own.source for audio, own in self._textgrids.items() if own.utterances}
        return Listing(recordings, faults, sources)

    def _has_transcript(self, audio: Path) -> bool:
        path = self._transcripts[audio]
        if not path or path.suffix not in TEXTGRID_SUFFIXES or audio.parent == self._top:
            return bool(path)
        # A subfolder may be named for its word, and a TextGrid only mark that word's parts.
        label = name_of(self._top / self._subfolder(audio))
        with suppress(KanosaError):
            return self._textgrid(path, audio).holds_sentences(label)
        return False

    def _textgrid(self, path: Path, audio: Path) -> TextGridTranscript:
        if audio not in self._textgrids:
            self._textgrids[audio] = read_textgrid_transcript(path, audio, self._speaker(audio))
        return self._textgrids[audio]

    def _subfolder(self, audio: Path) -> str:
        return "" if audio.parent == self._top else audio.relative_to(self._top).parts[0]

    def _speaker(self, audio: Path) -> str:
        return normalised(name_of(self._top / own) if (own := self._subfolder(audio)) else "")


def _words(path: Path, audio: Path) -> str:
    """Return a transcript's words, without the two times that start each line of a label file."""
    text = read_text(path)
    lines = [line.strip() for line in text.splitlines() if not line.startswith(_FREQUENCIES)]
    labels = [label for line in lines if (label := _LABEL.fullmatch(line))]
    if not (labels and len(labels) == sum(map(bool, lines)) and _are_times(labels, path, audio)):
        return text
    texts = [label["text"] or "" for label in sorted(labels, key=lambda own: _times(own)[0])]
    words = [score["word"] for own in texts if (score := _SCORE.search(own)) and score["word"]]
    return normalised(" ".join(words or (_SCORE.sub("", own) for own in texts)))


def _times(label: re.Match[str]) -> tuple[float, float]:
    return float(label["start"].replace(",", ".")), float(label["end"].replace(",", "."))


def _are_times(labels: Sequence[re.Match[str]], path: Path, audio: Path) -> bool:
    """Tell whether the numbers are times in the recording, and not its words, as in 6 7 0 0."""
    spans = list(map(_times, labels))
    if any(start > end for start, end in spans) or not any(label["text"] for label in labels):
        return False
    has_points = any(not (label["start"] + label["end"]).isdecimal() for label in labels)
    is_unbroken = len(spans) > 1 and all(a[1] == b[0] for a, b in pairwise([(0.0, 0.0), *spans]))
    if is_unbroken or all("\t" in label[0] for label in labels):
        return True

    # They may be seconds, samples as in TIMIT, or units of 100 ns as in HTK.
    sound, first, last = Recording(audio).read(), min(spans)[0], max(end for _, end in spans)
    has_words = any(character.isalpha() for label in labels for character in label["text"] or "")
    is_label_file = len(labels) > 1 or path.suffix.lower() == ".lab"
    units = [1.0] if has_points or (has_words and is_label_file) else []
    units += [] if has_points else [1e-7, *([1 / sound.rate] if has_words else [])]
    fits = any(
        (last - first) * unit >= _LEAST_SECONDS
        and last * unit <= sound.seconds + _OVERSHOOT_SECONDS
        for unit in units
    )
    if fits and has_points and not is_label_file:
        warn(
            _log, "Two numbers were taken for times, and not for words", [f"{path}: {labels[0][0]}"]
        )
    return fits
