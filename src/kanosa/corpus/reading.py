"""From a path that the user gave to the recordings that it stands for."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kanosa.corpus.folders import read_word_folders, recordings_below
from kanosa.corpus.kaldi import read_kaldi_directory
from kanosa.corpus.manifest import MANIFEST_SUFFIXES, read_manifest
from kanosa.corpus.recording import AUDIO_SUFFIXES, Listing, Recording
from kanosa.corpus.textgrids import TEXTGRID_SUFFIXES
from kanosa.corpus.transcribed import TranscribedFolder, transcript_beside
from kanosa.errors import refuse_all, require
from kanosa.files import PathLike
from kanosa.language.annotations import spoken_texts
from kanosa.language.labels import label_fault, normalised, usual_spellings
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

    Words or speakers that differ only in capitals come out spelt alike. With `spoken_only`, the
    texts lose what nobody said, such as the names that start their lines.
    """
    if isinstance(corpus, str | os.PathLike):
        name, listing = corpus, _list_path(Path(corpus), blanks)
    else:
        name, listing = "the corpus", Listing(given := list(corpus), [])
        require(all(isinstance(r, Recording) for r in given), "give a path, or Recordings")
    recordings, faults = _spoken(listing) if spoken_only else listing.recordings, listing.faults
    require(recordings or faults, f"{name}: holds no recordings")
    words = usual_spellings(recording.text for recording in recordings)
    speakers = usual_spellings(recording.speaker for recording in recordings)
    merged = (
        f"{normalised(text)} as {word}"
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
    return Listing(respelt, faults, listing.textgrids)


def _spoken(listing: Listing) -> list[Recording]:
    """Return the recordings without annotations. Those from TextGrids have lost them already."""
    recordings, grids = listing.recordings, listing.textgrids
    texts = iter(spoken_texts(r.text for r in recordings if r.audio not in grids))
    return [r if r.audio in grids else replace(r, text=next(texts)) for r in recordings]


def _list_path(path: Path, blanks: bool) -> Listing:
    require(path.exists(), f"{path}: there is no such file or folder")
    if (path / "wav.scp").exists():
        return read_kaldi_directory(path, need_text=True, blanks=blanks)
    if path.is_dir():
        folder = TranscribedFolder(list(recordings_below(path)), path)
        return folder.listing() if folder.is_transcribed() else read_word_folders(path)
    if path.suffix.lower() in AUDIO_SUFFIXES:
        advice = f"give a folder of words or a manifest, or write its words in {path.stem}.txt"
        require(transcript_beside(path), f"{path}: is one recording; {advice}")
        return TranscribedFolder([path], path.parent).listing()
    return read_manifest(path, need_text=True, blanks=blanks)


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
        if is_flat and not _have_transcripts(recordings):
            return recordings
    return read_corpus(corpus, blanks=True)


def _have_transcripts(recordings: Sequence[Recording]) -> bool:
    """Tell whether labels were meant. A few TextGrids may be no more than someone's markup."""
    paths = [transcript_beside(recording.audio) for recording in recordings]
    return all(paths) or any(path and path.suffix not in TEXTGRID_SUFFIXES for path in paths)


def read_all_inputs(inputs: Inputs) -> list[Recording]:
    """Return the recordings of one path or of many, each as `read_inputs` finds them."""
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    groups = ([each] if isinstance(each, Recording) else read_inputs(Path(each)) for each in listed)
    return [recording for group in groups for recording in group]


def _faultless(listing: Listing) -> list[Recording]:
    refuse_all(listing.faults, "entries cannot be used")
    return listing.recordings
