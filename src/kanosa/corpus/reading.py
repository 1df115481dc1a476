"""From a path that the user gave to the recordings that it stands for."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from kanosa.corpus.folder_names import name_of
from kanosa.corpus.folders import read_word_folders, recordings_below
from kanosa.corpus.kaldi import read_kaldi_directory
from kanosa.corpus.manifest import MANIFEST_SUFFIXES, read_manifest
from kanosa.corpus.recording import AUDIO_SUFFIXES, Listing, Recording
from kanosa.corpus.textgrids import holds_sentences, textgrid_beside
from kanosa.corpus.transcribed import read_transcribed, transcript_beside
from kanosa.errors import refuse_all, require
from kanosa.files import PathLike
from kanosa.language.labels import label_fault, usual_spellings
from kanosa.notices import MOST_SHOWN, warn

Corpus = PathLike | Sequence[Recording]
Inputs = PathLike | Sequence[PathLike | Recording]

_MARKS = set("?!")  # These may have been meant to tell two tunes of one word apart.
_log = logging.getLogger(__name__)


def read_corpus(corpus: Corpus, blanks: bool = False) -> list[Recording]:
    """Return the labelled recordings of a folder, a manifest or a Kaldi directory.

    One error lists all the entries that are faulty. With `blanks`, some may have no text.
    """
    return _faultless(list_corpus(corpus, blanks))


def list_corpus(corpus: Corpus, blanks: bool = False, spoken_only: bool = False) -> Listing:
    """Return a corpus's usable recordings, and the faults of its other entries.

    Words or speakers that differ only in capitals come out spelt alike. With `spoken_only`, text
    files lose what nobody said, such as the names that start their lines.
    """
    if isinstance(corpus, str | os.PathLike):
        name, (recordings, faults) = corpus, _list_path(Path(corpus), blanks, spoken_only)
    else:
        name, recordings, faults = "the corpus", list(corpus), []
        require(all(isinstance(r, Recording) for r in recordings), "give a path, or Recordings")
    require(recordings or faults, f"{name}: holds no recordings")
    words = usual_spellings(recording.text for recording in recordings)
    speakers = usual_spellings(recording.speaker for recording in recordings)
    merged = (
        f"{text} as {word}"
        for text, word in words.items()
        if " " not in word and set(text) & _MARKS != set(word) & _MARKS
    )
    warn(_log, "Labels that differ only in punctuation are one word. Reading", merged, MOST_SHOWN)
    bad_labels = {text: fault for text, word in words.items() if (fault := label_fault(word))}
    if blanks:
        bad_labels.pop("", None)
    faults += [f"{r.name}: {bad_labels[r.text]}" for r in recordings if r.text in bad_labels]
    respelt = [
        Recording(r.audio, words[r.text], speakers[r.speaker], r.start, r.end, r.channel)
        for r in recordings
        if r.text not in bad_labels
    ]
    return Listing(respelt, faults)


def _list_path(path: Path, blanks: bool, spoken_only: bool) -> Listing:
    require(path.exists(), f"{path}: there is no such file or folder")
    if (path / "wav.scp").exists():
        return read_kaldi_directory(path, need_text=True, blanks=blanks)
    if path.is_dir():
        files = list(recordings_below(path))
        if 2 * sum(_is_transcribed(file, path) for file in files) >= len(files) > 0:
            return read_transcribed(files, path, spoken_only)
        return read_word_folders(path)
    if path.suffix.lower() in AUDIO_SUFFIXES:
        advice = f"give a folder of words or a manifest, or write its words in {path.stem}.txt"
        require(
            transcript_beside(path) or textgrid_beside(path), f"{path}: is one recording; {advice}"
        )
        return read_transcribed([path], path.parent, spoken_only)
    return read_manifest(path, need_text=True, blanks=blanks)


def _is_transcribed(audio: Path, top: Path) -> bool:
    if transcript_beside(audio):
        return True
    if not (grid := textgrid_beside(audio)):
        return False
    # Below the top, a folder may be named for its word, and a TextGrid only mark that word's parts.
    return audio.parent == top or holds_sentences(
        grid, name_of(top / audio.relative_to(top).parts[0])
    )


def source_textgrids(corpus: Path, recordings: Sequence[Recording]) -> dict[Path, Path]:
    """Return the TextGrid of each audio file whose segments `list_corpus` took from one."""
    is_list = not corpus.is_dir() and corpus.suffix.lower() not in AUDIO_SUFFIXES
    if is_list or (corpus / "wav.scp").exists():
        return {}
    segmented = {recording.audio for recording in recordings if recording.end is not None}
    return {audio: grid for audio in segmented if (grid := textgrid_beside(audio))}


def read_inputs(path: Path) -> list[Recording]:
    """Return recordings that need no labels: one file, all below a folder, or those in a list."""
    if (path / "wav.scp").exists():
        recordings = _faultless(read_kaldi_directory(path, need_text=False))
    elif path.is_dir():
        recordings = [Recording(file) for file in recordings_below(path)]
    elif path.suffix.lower() in MANIFEST_SUFFIXES:
        recordings = _faultless(read_manifest(path, need_text=False))
    else:
        recordings = [Recording(path)]
    require(recordings, f"{path}: holds no recordings")
    return recordings


def read_perhaps_labelled(corpus: Corpus) -> list[Recording]:
    """Read a corpus whose texts may be missing, in a manifest or a folder without subfolders."""
    if isinstance(corpus, str | os.PathLike) and not ((path := Path(corpus)) / "wav.scp").exists():
        recordings = read_inputs(path)
        is_flat = all(path in (r.audio, r.audio.parent) for r in recordings)
        if path.suffix.lower() in MANIFEST_SUFFIXES:
            return read_corpus(recordings, blanks=True)
        if is_flat and not any(transcript_beside(recording.audio) for recording in recordings):
            return recordings
    return read_corpus(corpus, blanks=True)


def read_all_inputs(inputs: Inputs) -> list[Recording]:
    """Return the recordings of one path or of many, each as `read_inputs` finds them."""
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    groups = ([each] if isinstance(each, Recording) else read_inputs(Path(each)) for each in listed)
    return [recording for group in groups for recording in group]


def _faultless(listing: Listing) -> list[Recording]:
    refuse_all(listing.faults, "entries cannot be used")
    return listing.recordings
