"""From a path that the user gave to the recordings that it stands for."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from kanosa.audio.sound import AUDIO_SUFFIXES
from kanosa.corpus.kaldi import read_kaldi_directory
from kanosa.corpus.manifest import read_manifest
from kanosa.corpus.recording import Recording
from kanosa.errors import KanosaError, require
from kanosa.files import PathLike
from kanosa.language.labels import normalised, usual_spellings

_MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")


Corpus = PathLike | Sequence[Recording]


def read_corpus(corpus: Corpus) -> list[Recording]:
    """Labelled recordings, in which words or speakers that differ in capitals are spelt alike."""
    recordings = _read_path(Path(corpus)) if isinstance(corpus, str | os.PathLike) else corpus
    require(recordings, "the corpus holds no recordings")
    words = usual_spellings(recording.text for recording in recordings)
    speakers = usual_spellings(recording.speaker for recording in recordings)
    require(all(words.values()), "every recording in a corpus needs its text")
    return [
        Recording(r.audio, words[r.text], speakers[r.speaker], r.start, r.end) for r in recordings
    ]


def _read_path(path: Path) -> list[Recording]:
    require(path.exists(), f"{path}: there is no such file or folder")
    require(not _is_audio(path), f"{path}: is one recording; give a folder of words or a manifest")
    if (path / "wav.scp").exists():
        recordings = read_kaldi_directory(path, need_text=True)
    elif path.is_dir():
        recordings = _read_word_folders(path)
    else:
        recordings = read_manifest(path, need_text=True)
    require(recordings, f"{path}: holds no recordings")
    return recordings


def read_inputs(path: Path) -> list[Recording]:
    """Recordings that need no labels: one file, all those below a folder, or those in a list."""
    if (path / "wav.scp").exists():
        recordings = read_kaldi_directory(path, need_text=False)
    elif path.is_dir():
        recordings = [Recording(file) for file in _audio_below(path)]
    elif path.suffix.lower() in _MANIFEST_SUFFIXES:
        recordings = read_manifest(path, need_text=False)
    else:
        recordings = [Recording(path)]
    require(recordings, f"{path}: holds no recordings")
    return recordings


def _read_word_folders(folder: Path) -> list[Recording]:
    """WORD/take.wav, or WORD/SPEAKER/take.wav."""
    recordings = []
    for entry in _visible_in(folder):
        require(
            not _is_audio(entry),
            f"{entry}: lies outside any word's folder; move it into a subfolder named for the word "
            "said, or give a manifest in place of the folder",
        )
        if entry.is_dir():
            files, word = list(_audio_below(entry)), normalised(entry.name)
            require(files, f"{entry}: holds no recordings; add takes of this word, or remove it")
            require(word, f"{entry}: has a blank name; name it for the word said")
            for file in files:
                speaker = "" if file.parent == entry else file.relative_to(entry).parts[0]
                recordings.append(Recording(file, word, normalised(speaker)))
    return recordings


def _audio_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link back up.
        return
    for entry in _visible_in(folder):
        if _is_audio(entry):
            yield entry
        elif entry.is_dir():
            yield from _audio_below(entry, (*above, real))


def _visible_in(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
    except OSError as error:
        raise KanosaError(f"{folder}: cannot be listed: {error.strerror}") from error
    return [entry for entry in entries if not entry.name.startswith((".", "__MACOSX"))]


def _is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES and not path.is_dir()
