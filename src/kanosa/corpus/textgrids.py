"""Praat's TextGrids as transcripts: a tier for each speaker, and an interval for each utterance."""

import logging
import re
from contextlib import suppress
from pathlib import Path

from kanosa.corpus.recording import Recording
from kanosa.corpus.textgrid_syntax import read_textgrid
from kanosa.errors import KanosaError, require
from kanosa.language.annotations import without_annotations
from kanosa.language.labels import folded, normalised
from kanosa.notices import MOST_SHOWN, warn

_SUFFIXES = (".TextGrid", ".textgrid", ".TEXTGRID", ".Textgrid")
_NOT_SPEECH = re.compile(
    r"(?i)(?<![^\W\d_])(?:phones|(?:phoneme|note|comment|translation)s?|gloss(?:es)?)(?![^\W\d_])"
)
_OF_WORDS = re.compile(r"(?i)(?:(?P<speaker>.*?)\s*[- _]\s*)?words?")
_PAUSE_SECONDS = 0.5  # In a tier of single words, a longer gap ends an utterance.
_log = logging.getLogger(__name__)


def textgrid_beside(audio: Path) -> Path | None:
    """Return the TextGrid that has a recording's name, if there is one."""
    return next((path for own in _SUFFIXES if (path := audio.with_suffix(own)).is_file()), None)


def holds_sentences(path: Path, label: str) -> bool:
    """Tell whether a TextGrid is a transcript, and not the markup of a take that has this label."""
    with suppress(KanosaError):
        texts = (each.text for each in _utterances(path, path, "")[0])
        return any(" " in text and folded(text) != folded(label) for text in texts)
    return False


def read_utterances(path: Path, audio: Path, speaker: str) -> list[Recording]:
    """Return a segment of the recording for each interval that holds words.

    `speaker` is for a tier whose name tells of nobody.
    """
    utterances, left_out = _utterances(path, audio, speaker)
    warn(_log, "These parts of TextGrids were not taken for speech", left_out, MOST_SHOWN)
    require(utterances, f"{path}: holds no words; write each utterance in an interval of its own")
    return utterances


def _utterances(path: Path, audio: Path, unnamed: str) -> tuple[list[Recording], list[str]]:
    utterances, left_out, speakers = list[Recording](), list[str](), set[str]()
    for number, (name, intervals) in enumerate(read_textgrid(path).tiers, 1):
        if _NOT_SPEECH.search(name := normalised(name)):
            left_out.append(f"the tier {name}")
            continue
        of_words, spans = _OF_WORDS.fullmatch(name), list[tuple[float, float, str]]()
        for start, end, label in intervals:
            text, marks = without_annotations(label)
            left_out += marks
            if not (text := normalised(text)):
                continue
            if of_words and spans and start - spans[-1][1] < _PAUSE_SECONDS:
                start, _, earlier = spans.pop()
                text = f"{earlier} {text}"
            spans.append((max(start, 0), end, text))
        speaker = (of_words["speaker"] if of_words else name) or unnamed
        if folded(speaker) in speakers:  # Two tiers may overlap in time, so they must stay apart.
            speaker = f"{speaker} (tier {number})".strip()
        speakers.add(folded(speaker))
        utterances += [Recording(audio, text, speaker, start, end) for start, end, text in spans]
    return utterances, list(dict.fromkeys(left_out))
