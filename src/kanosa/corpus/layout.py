"""Whether a corpus's folders are WORD/SPEAKER, as they should be, or SPEAKER/WORD.

Names cannot tell, since both are in any language. But takes of one word by two people are usually
more alike than takes of two words by one. That is too unsure to act on, so the user is asked.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations, product
from pathlib import Path
from statistics import mean

import numpy as np

from kanosa.arrays import Floats, Ragged, unit_rows
from kanosa.corpus.recording import Listing, Recording
from kanosa.errors import KanosaError, require
from kanosa.files import read_text
from kanosa.language.labels import normalised, word_key
from kanosa.notices import warn

LAYOUT_FILE = "kanosa-layout.txt"
WORDS_FIRST, SPEAKERS_FIRST = "word/speaker", "speaker/word"

_RATE = 8_000
_MOST_FOLDERS, _MOST_NAMES, _MOST_TAKES = 6, 8, 2
_STEPS, _MOST_WARPING = 20, 6
# In mean cosines: any lead under the first is chance, and so is more where there are few folders.
_LEAST_LEAD, _CHANCE_LEAD = 0.04, 0.3
_NUMBERED = re.compile(r"(?:[a-z]{1,3}|speaker|subject|user|person|voice)[ _-]?\d+", re.IGNORECASE)
_NUMBERED_LEAD = 0.1
_TAKE_NUMBER = re.compile(r"[\s_-]*\(?\d+\)?$")
_log = logging.getLogger(__name__)


def stated_layout(corpus: Path) -> str | None:
    """Return the layout that a corpus's LAYOUT_FILE states, if it has one."""
    if not (file := corpus / LAYOUT_FILE).is_file():
        return None
    stated = "/".join(re.findall("word|speaker", read_text(file).lower()))
    advice = f"write either {WORDS_FIRST} or {SPEAKERS_FIRST} in it"
    require(stated in (WORDS_FIRST, SPEAKERS_FIRST), f"{file}: names no layout; {advice}")
    return stated


def with_layout(listing: Listing, corpus: Path) -> Listing:
    """Take recordings whose texts are their top folders, and heed or question the corpus's layout.

    In SPEAKER/WORD, the word is the second folder or else the file's name, less any take number.
    """
    if (stated := stated_layout(corpus)) == WORDS_FIRST:
        return listing
    recordings = listing.recordings
    inner = [r.speaker or _name_in(r.audio.stem, r.text) for r in recordings]
    if stated:
        pairs = zip(recordings, inner, strict=True)
        return listing._replace(recordings=[replace(r, text=w, speaker=r.text) for r, w in pairs])

    lead, cells = _lead_of_inner_names(recordings, inner)
    if lead <= _LEAST_LEAD:
        return listing
    doubt = f"{corpus}: its folders, such as {recordings[0].text}, sound like speakers, not words"
    advice = (
        f"write {SPEAKERS_FIRST} in {corpus / LAYOUT_FILE} if they are, and {WORDS_FIRST} if not"
    )
    if lead > _LEAST_LEAD + _CHANCE_LEAD / np.sqrt(cells):
        return listing._replace(faults=[*listing.faults, f"{doubt}; {advice}"])
    warn(_log, doubt, [advice])
    return listing


def _name_in(stem: str, folder: str) -> str:
    """Return a file's name without its take number, and without its folder's name."""
    name = re.sub(rf"[_-]{re.escape(folder)}(?=[_-]|$)|^{re.escape(folder)}[_-]", "", stem)
    return normalised(_TAKE_NUMBER.sub("", name))


def _are_numbered(names: Iterable[str]) -> bool:
    """Tell whether names are those of numbered speakers, as s01 and speaker 2 are."""
    return all(map(_NUMBERED.fullmatch, names))


def _lead_of_inner_names(
    recordings: Sequence[Recording], inner: Sequence[str]
) -> tuple[float, int]:
    """Return how much more alike takes are that share an inner name than those that share a folder.

    The number of different pairs of folder and name that were heard comes with it.
    """
    cells = defaultdict[str, dict[str, list[Recording]]](lambda: defaultdict(list))
    for recording, name in zip(recordings, inner, strict=True):
        if name:
            cells[recording.text][word_key(name)].append(recording)
    folders = [folder for folder, names in cells.items() if len(names) > 1][:_MOST_FOLDERS]
    names = [
        name
        for name in sorted({name for folder in folders for name in cells[folder]})
        if sum(name in cells[folder] for folder in folders) > 1
    ][:_MOST_NAMES]
    if len(names) < 2 or _look_like_rhymes(folders):
        return 0.0, 0

    keys, outlines = [], []
    for folder, name in product(folders, names):
        for take in cells[folder].get(name, [])[:_MOST_TAKES]:
            with suppress(KanosaError):  # Whatever uses the corpus will report it.
                outlines.append(_outline(take))
                keys.append((folder, name))
    if not keys:
        return 0.0, 0
    same_folder, same_name = (np.equal.outer(own, own) for own in np.array(keys, object).T)
    by_folder, by_name = same_folder & ~same_name, same_name & ~same_folder
    if not (by_folder.any() and by_name.any()):
        return 0.0, 0
    likeness = _likeness(np.array(outlines))
    lead = float(likeness[by_name].mean() - likeness[by_folder].mean())
    # Speakers are far more often numbered than words are.
    return lead + _NUMBERED_LEAD * (_are_numbered(folders) - _are_numbered(names)), len(set(keys))


def _look_like_rhymes(labels: Sequence[str]) -> bool:
    """Tell whether labels share most letters, as bat and pat do. Such words sound alike anyway."""
    likeness = (SequenceMatcher(None, *pair).ratio() for pair in combinations(labels, 2))
    return mean(likeness) > 0.5 and not _are_numbered(labels)


def _outline(take: Recording) -> Floats:
    """Return the cepstra of the speech at evenly spaced times, less their mean."""
    from kanosa.features import FrontEnd  # Most corpora raise no doubt, and need not wait for it.

    front_end = FrontEnd(_RATE, low_hertz=60, range_decibels=35, delta_windows=(3,))
    samples, _, speech = take.clip(take.read(), _RATE)
    frames = front_end(Ragged.of([samples]))[0]
    places = np.linspace(*speech, _STEPS, endpoint=False) / front_end.frame_seconds
    chosen: Floats = frames[places.astype(int).clip(max=len(frames) - 1)]
    return chosen - chosen.mean(axis=0)


def _likeness(outlines: Floats) -> Floats:
    """Return the mean cosine of each two outlines, along their best dynamic time warping."""
    weighted = outlines / np.sqrt(outlines.std(axis=(0, 1)) + 1e-9)
    steps = [unit_rows(weighted[:, step]) for step in range(_STEPS)]
    best = np.full((_STEPS + 1, _STEPS + 1, len(outlines), len(outlines)), -np.inf, np.float32)
    best[0, 0] = 0
    for i, j in product(range(_STEPS), repeat=2):
        if abs(i - j) <= _MOST_WARPING:
            cosines, sideways = steps[i] @ steps[j].T, np.maximum(best[i, j + 1], best[i + 1, j])
            best[i + 1, j + 1] = np.maximum(best[i, j] + cosines, sideways) + cosines
    return np.asarray(best[-1, -1] / (2 * _STEPS))
