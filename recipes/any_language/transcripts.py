"""What is said in each recording, in the units of `any`."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kanosa.audio.espeak import phonemes
from kanosa.errors import KanosaError
from kanosa.language.ipa import as_units

_UNHEARD = ("ar", "pt")  # The model is tested on these as languages that it never learnt.


class Transcript(NamedTuple):
    """A recording's language, and the units of each of its words."""

    language: str
    words: Sequence[tuple[str, ...]]
    """There are none if eSpeak NG cannot read the text in its own language."""


def transcripts_in(listing: Path) -> list[Transcript]:
    """Pronounce the text of each recording of a source, a whole sentence at a time."""
    texts: Sequence[tuple[str, str]] = json.loads(listing.read_text("utf-8"))
    by_language, said = defaultdict[str, list[str]](list), {}
    for text, language in texts:
        if text and language.split("-")[0] not in _UNHEARD:
            by_language[language].append(text)
    for language, own in by_language.items():
        try:
            said[language] = dict(zip(own, phonemes(own, language), strict=True))
        except KanosaError as error:
            print(f"Left out: {error}")

    def transcript(text: str, language: str) -> Transcript:
        transcription = said.get(language, {}).get(text, "")
        words = [] if "(" in transcription else re.split(" {2,}", transcription)
        spellings = (as_units(word.split(), language) for word in words)
        return Transcript(language, list(filter(None, spellings)))

    return [transcript(*each) for each in texts]
