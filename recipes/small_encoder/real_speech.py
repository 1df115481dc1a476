"""The recordings that the small encoder learns from. None is of a speaker that is tested on."""

import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.data import COMMANDS, DATA
from kanosa.arrays import Floats
from kanosa.audio.endpoints import find_speech
from kanosa.corpus import Recording, read_corpus
from kanosa.errors import KanosaError
from recipes.english import RATE, split

PACKAGES = (
    *(f"asterisk-core-sounds-{language}-wav" for language in ("en", "es", "fr", "it", "ru")),
    "tuxpaint-stamps-default",
    "ktuberling-data",
    "klettres-data",
)
"""The Debian packages that hold speech."""

_MARGIN_SECONDS = 0.2


def unpacked_packages(folder: Path) -> Path:
    """Download and unpack the PACKAGES, unless that has been done, and return their usr/share."""
    if not (root := folder / "debian").exists():
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=folder, check=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, folder / "unpacking"], check=True)
            package.unlink()
        (folder / "unpacking").rename(root)
    return root / "usr/share"


def real_sources(share: Path) -> dict[str, list[Path]]:
    """Return the files of each source of speech, of sound effects, and of held-out speakers."""

    def sounds(package: str) -> list[Path]:
        paths = (share / package).rglob("*")
        return sorted(path for path in paths if path.suffix in (".wav", ".ogg", ".opus"))

    english, held_out = split()
    stamps = sounds("tuxpaint")
    return {
        **{
            corpus: [each.audio for each in english if corpus in each.audio.parts]
            for corpus in ("librispeech", "speechocean", "an4")
        },
        "commands": [each.audio for each in read_corpus(COMMANDS / "train.csv")],
        "malayalam": [each.audio for each in read_corpus(DATA / "corpora/malayalam/train.csv")],
        "asterisk": sounds("asterisk"),
        "tuxpaint": [path for path in stamps if "_desc" in path.name],
        "ktuberling": sounds("ktuberling"),
        "klettres": sounds("klettres"),
        # The sounds of letters and numbers are people saying them.
        "effects": [p for p in stamps if "_desc" not in p.name and "symbols" not in p.parts],
        "held-out": [each.audio for each in held_out],
    }


def trimmed(paths: Iterable[Path]) -> Iterator[Floats]:
    """Yield the samples of each file that holds a sound, with only a short pause at each end."""
    for path in paths:
        try:
            sound = Recording(path).read().resampled(RATE)
        except KanosaError as error:  # The packages hold a few empty or damaged files.
            print(f"Left out: {error}")
            continue
        if span := find_speech(sound):
            start, end = max(span.start - _MARGIN_SECONDS, 0), span.end + _MARGIN_SECONDS
            yield sound.samples[int(start * RATE) : int(end * RATE)]
