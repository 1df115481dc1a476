"""Recording read speech: a speaker is prompted with sentences, and each is saved with its text."""

import shlex
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from kanosa.audio.endpoints import find_speech
from kanosa.audio.sound import Sound
from kanosa.corpus.collecting import save_take
from kanosa.corpus.folder_names import find_folder, folder_for, require_fit_for_a_folder
from kanosa.corpus.folders import recordings_below
from kanosa.corpus.recording import Recording
from kanosa.corpus.transcribed import TranscribedFolder
from kanosa.errors import KanosaError
from kanosa.language.labels import normalised
from kanosa.language.prompts import Coverage, Prompt, PromptPool

DEFAULT_MINUTES = 5.0
"""Four speakers who read for so long make a corpus of twenty minutes."""

_MOST_UNITS_A_SECOND = 22


class ReadingProgress(NamedTuple):
    """How far one speaker has come, and what they should read next."""

    prompt: Prompt | None
    """It is None when the time is reached, or when the text has no more sentences for them."""
    recordings: list[Recording]
    """The speaker's own, the oldest first."""
    seconds: float
    """The length of those recordings."""
    coverage: Coverage
    """That of the whole corpus."""
    is_complete: bool
    """Whether the time is reached."""


@dataclass(frozen=True)
class ReadingSession:
    """One speaker's part of a corpus that has SPEAKER/1.wav, with its words in SPEAKER/1.txt.

    The corpus is its only state. So a stopped session resumes, and a deleted recording is made up.
    """

    corpus: Path
    speaker: str
    pool: PromptPool
    minutes: float = DEFAULT_MINUTES
    """How much this speaker's recordings should last in all."""

    def __post_init__(self) -> None:
        require_fit_for_a_folder(self.speaker)

    @property
    def next_command(self) -> str:
        """The command that makes a model of the language from the corpus."""
        corpus, code = shlex.quote(str(self.corpus)), self.pool.language
        return f"kanosa adapt any {corpus} --language {code} -o {code}.kanosa"

    def progress(self, skipped: tuple[str, ...] = ()) -> ReadingProgress:
        """Read the corpus, and choose the next sentence, which is none of those `skipped`."""
        recordings, folder = self._recordings(), find_folder(self.corpus, self.speaker)
        saved = {r: r.audio.stat().st_mtime_ns for r in recordings if folder in r.audio.parents}
        seconds = sum(_seconds(recording, time) for recording, time in saved.items())
        own, others = [r.text for r in saved], [r.text for r in recordings if r not in saved]
        is_complete = seconds >= 60 * self.minutes
        return ReadingProgress(
            None if is_complete else self.pool.best(own, others, skipped),
            sorted(saved, key=saved.__getitem__),
            seconds,
            self.pool.coverage([*own, *others]),
            is_complete,
        )

    def save(self, sound: Sound, prompt: Prompt) -> Path:
        """Save a reading with its transcript, and return the audio file."""
        return save_take(sound, folder_for(self.corpus, self.speaker), prompt.text)

    def _recordings(self) -> list[Recording]:
        files = list(recordings_below(self.corpus)) if self.corpus.exists() else []
        recordings, faults, _ = TranscribedFolder(files, self.corpus).listing()
        if faults:
            advice = "Sentences need a folder of their own, where every recording has a transcript"
            raise KanosaError(f"{faults[0]}. {advice}.")
        return [replace(each, text=normalised(each.text)) for each in recordings]


def reading_fault(sound: Sound, prompt: Prompt) -> str | None:
    """Return why a take cannot hold the whole sentence, as when a pause ended it early."""
    start, end = find_speech(sound) or (0, 0)
    if len(prompt.units) > _MOST_UNITS_A_SECOND * (end - start):
        return "too short for that sentence; read all of it, without a long pause"
    return None


@lru_cache(4096)
def _seconds(recording: Recording, _changed: int) -> float:
    """Return a recording's length. The time of its file keeps the cache from going stale."""
    return recording.read().seconds
