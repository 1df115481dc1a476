"""The languages that are being taught: for each, a text to read and a corpus of its readings."""

from functools import lru_cache
from pathlib import Path

from kanosa.corpus.folder_names import find_folder, folder_for, name_of
from kanosa.corpus.prompting import ReadingSession
from kanosa.corpus.transcribed import transcript_beside
from kanosa.errors import KanosaError, naming, require
from kanosa.files import read_text, set_aside, write_text
from kanosa.language.prompts import PromptPool

_TEXT_FILE = "kanosa-text.txt"


class SentenceLibrary:
    """The studio's folder `sentences`, which has a corpus for each language code."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._corpora = folder, folder / "sentences"

    def speakers(self) -> dict[str, list[str]]:
        """Return those who have read in each language that has a text."""
        corpora = sorted(text.parent for text in self._corpora.glob(f"*/{_TEXT_FILE}"))
        return {name_of(own): sorted(map(name_of, own.glob("[!.]*/"))) for own in corpora}

    def set_text(self, language: str, name: str, content: bytes) -> None:
        """Keep an uploaded file as a language's text, if it is fit. An older one is set aside."""
        with naming(name):
            text = content.decode("utf-8-sig", errors="replace")
            is_text = "\0" not in text and content.endswith(text.encode())
            require(is_text, "is not UTF-8 text; save it as plain text, in UTF-8")
            _pool(text := "\n".join(text.splitlines()), language)
        if (file := folder_for(self._corpora, language) / _TEXT_FILE).exists():
            self._remove(file)
        write_text(file, text)

    def session(self, language: str, speaker: str, minutes: float) -> ReadingSession:
        """Return a speaker's session with the text of a language."""
        corpus = find_folder(self._corpora, language)
        if not (corpus and (corpus / _TEXT_FILE).is_file()):
            raise KanosaError(f"there is no text in {language} yet; choose a file")
        pool = _pool(read_text(corpus / _TEXT_FILE), name_of(corpus))
        return ReadingSession(corpus, speaker, pool, minutes)

    def remove_reading(self, audio: Path) -> None:
        """Move a recording and its transcript into the folder `removed`."""
        for file in filter(None, (audio, transcript_beside(audio))):
            self._remove(file)

    def _remove(self, file: Path) -> None:
        set_aside(file, self._folder / "removed" / file.parent.relative_to(self._folder))


@lru_cache(4)
def _pool(text: str, language: str) -> PromptPool:
    return PromptPool.of(text.splitlines(), language)
