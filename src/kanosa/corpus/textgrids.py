"""Praat's TextGrids as transcripts: a tier for each speaker, and an interval for each utterance."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from kanosa.corpus.recording import Recording, SourceTextGrid
from kanosa.corpus.textgrid_syntax import read_textgrid
from kanosa.errors import require
from kanosa.language.annotations import without_annotations
from kanosa.language.labels import folded, normalised
from kanosa.notices import MOST_SHOWN, warn

TEXTGRID_SUFFIXES = (".TextGrid", ".textgrid", ".TEXTGRID", ".Textgrid")
_NOT_SPEECH = re.compile(
    r"(?i)(?<![^\W\d_])(?:phones|(?:phoneme|note|comment|translation)s?|gloss(?:es)?)(?![^\W\d_])"
)
_OF_WORDS = re.compile(r"(?i)(?:(?P<speaker>.*?)\s*[- _]\s*)?words?")
_PAUSE_SECONDS = 0.5  # In a tier of single words, a longer gap ends an utterance.
_log = logging.getLogger(__name__)


class TextGridTranscript(NamedTuple):
    """What a TextGrid says was spoken in its recording."""

    source: SourceTextGrid
    utterances: list[Recording]
    """There is a segment of the recording for each interval that holds words."""
    left_out: list[str]
    """These tiers, names and marks were not taken for speech."""

    def holds_sentences(self, label: str) -> bool:
        """Tell whether it is a transcript, and not the markup of a take that has this label."""
        texts = (each.text for each in self.utterances)
        return any(" " in text and folded(text) != folded(label) for text in texts)

    def checked_utterances(self) -> list[Recording]:
        """Return the utterances, of which there must be some, and warn of what was left out."""
        warn(_log, "These parts of TextGrids were not taken for speech", self.left_out, MOST_SHOWN)
        advice = "write each utterance in an interval of its own"
        require(self.utterances, f"{self.source.path}: holds no words; {advice}")
        return self.utterances


def read_textgrid_transcript(path: Path, audio: Path, unnamed: str) -> TextGridTranscript:
    """Read the TextGrid of a recording. `unnamed` is the speaker of a tier that names nobody."""
    grid = read_textgrid(path)
    utterances, left_out, speakers = list[Recording](), list[str](), set[str]()
    for number, (name, intervals) in enumerate(grid.tiers, 1):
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
    source = SourceTextGrid(path, grid.end)
    return TextGridTranscript(source, utterances, list(dict.fromkeys(left_out)))
