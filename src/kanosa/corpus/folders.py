"""Recordings that are labelled by the folders they lie in."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from kanosa.corpus.folder_names import name_of
from kanosa.corpus.layout import with_layout
from kanosa.corpus.manifest import MANIFEST_SUFFIXES, read_manifest
from kanosa.corpus.recording import AUDIO_SUFFIXES, Listing, Recording
from kanosa.errors import KanosaError, require
from kanosa.language.labels import word_key

# Any other file may be a recording, and is read or complained of, never passed over.
_NOT_RECORDINGS = {
    *(".txt", ".csv", ".tsv", ".json", ".xml", ".md", ".html", ".pdf", ".docx", ".xlsx", ".ods"),
    *(
        ".lab",
        ".rec",
        ".textgrid",
        ".jsonl",
        ".ctm",
        ".mlf",
        ".arpa",
        ".checkpoint",
        ".phn",
        ".wrd",
        ".mfc",
        ".npy",
        ".kanosa",
        ".py",
        ".sh",
        ".log",
    ),
    *(".png", ".jpg", ".jpeg", ".db", ".ini", ".asd", ".pk", ".pkf", ".reapeaks", ".sfk", ".aup3"),
    *("readme", "license", "licence", "icon\r"),
}


def read_word_folders(folder: Path) -> Listing:
    """List a folder whose recordings lie at WORD/take.wav or WORD/SPEAKER/take.wav."""
    recordings, faults, entries = [], [], _visible_in(folder)
    name = cache(name_of)
    for entry in entries:
        if entry.is_dir():
            files, word = list(recordings_below(entry)), name(entry)
            if not files:
                faults.append(f"{entry}: holds no recordings; add takes of this word, or remove it")
            for file in files:
                below = None if file.parent == entry else entry / file.relative_to(entry).parts[0]
                recordings.append(Recording(file, word, name(below) if below else ""))
        elif entry.suffix.lower() in AUDIO_SUFFIXES:
            faults.append(f"{entry}: lies outside any word's folder; move it into one")

    words = {word_key(name(entry)) for entry in entries if entry.is_dir()}
    manifests = {entry.name: labels for entry in entries if (labels := _labels_in(entry))}
    require(
        not manifests or any(labels & words for labels in manifests.values()),
        f"{folder}: its folders are not named for its words; give {' or '.join(manifests)} in it",
    )
    return with_layout(Listing(recordings, faults), folder)


def _labels_in(entry: Path) -> set[str]:
    with suppress(KanosaError):  # It is no manifest, then.
        if entry.suffix.lower() in MANIFEST_SUFFIXES:
            return {word_key(r.text) for r in read_manifest(entry, need_text=True).recordings}
    return set()


def recordings_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield every visible file at any depth that may be a recording, in the order of names."""
    if (real := folder.resolve()) in above:  # A link back up.
        return
    for entry in _visible_in(folder):
        if entry.is_dir():
            yield from recordings_below(entry, (*above, real))
        elif (entry.suffix or entry.name).lower() not in _NOT_RECORDINGS:
            yield entry


def _visible_in(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
    except OSError as error:
        raise KanosaError(f"{folder}: cannot be listed: {error.strerror}") from error
    return [entry for entry in entries if not entry.name.startswith((".", "__MACOSX"))]
