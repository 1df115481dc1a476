"""Folders that stand for words and speakers, and that can be copied to any computer.

Windows has no folder named con, and takes taL and tal for one, as macOS does. Such a name gets a
folder with a number, in which a small file says what it stands for.
"""

import ntpath
import re
from itertools import count
from pathlib import Path

from kanosa.errors import require
from kanosa.files import read_text, write_text
from kanosa.language.labels import label_fault, normalised, word_key

_NAME_FILE = "kanosa-name.txt"
_UNFIT_FOR_A_FOLDER = re.compile(r'[\0-\x1f/\\:*?"<>|]|^\.|\.$|^__MACOSX')
_MOST_BYTES = 250


def name_of(folder: Path) -> str:
    """Return the word or the speaker that a folder stands for."""
    return normalised(read_text(file) if (file := folder / _NAME_FILE).is_file() else folder.name)


def require_fit_for_a_folder(name: str) -> None:
    """Refuse a word or a speaker's name that no folder could show."""
    name = normalised(name)
    require(
        not (label_fault(name) or _UNFIT_FOR_A_FOLDER.search(name))
        and len(name.encode()) <= _MOST_BYTES,
        f'"{name}" cannot name a folder; write it in words, without / \\ : * ? " < > | '
        "or a dot at either end",
    )


def find_folder(parent: Path, name: str) -> Path | None:
    """Return the folder in `parent` that stands for a name, however that was typed."""
    folders = [(name_of(folder), folder) for folder in sorted(parent.glob("[!.]*/"))]
    exact = (folder for own, folder in folders if own == normalised(name))
    alike = (folder for own, folder in folders if word_key(own) == word_key(name))
    return next(exact, None) or next(alike, None)


def folder_for(parent: Path, name: str) -> Path:
    """Return the folder in `parent` that stands for a name, and make it if there is none."""
    if found := find_folder(parent, name):
        return found
    require_fit_for_a_folder(name := normalised(name))
    parent.mkdir(parents=True, exist_ok=True)
    taken = {normalised(entry.name).casefold() for entry in parent.iterdir()}
    # The number comes first, since Windows also reserves names such as con.anything.
    free = next(
        own
        for own in (f"{number}~{name}" if number > 1 else name for number in count(1))
        if own.casefold() not in taken and not ntpath.isreserved(own)
    )
    (folder := parent / free).mkdir(exist_ok=True)
    if free != name:
        write_text(folder / _NAME_FILE, f"{name}\n")
    return folder
