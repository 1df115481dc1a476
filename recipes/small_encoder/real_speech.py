"""The recordings that the bundled networks learn from. None is of a speaker that is tested on."""

import gzip
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from benchmarks.data import COMMANDS, DATA
from kanosa.arrays import Floats
from kanosa.audio.endpoints import find_speech
from kanosa.corpus import Recording, read_corpus
from kanosa.errors import KanosaError
from recipes.english import RATE, split

_ASTERISK_LANGUAGES = {"en": "en-us", "es": "es-419", "fr": "fr", "it": "it", "ru": "ru"}
PACKAGES = (
    *(
        f"asterisk-core-sounds-{code}{kind}"
        for code in _ASTERISK_LANGUAGES
        for kind in ("", "-wav")
    ),
    "tuxpaint-stamps-default",
    "ktuberling-data",
    "klettres-data",
)
"""The Debian packages that hold speech, or its transcripts."""

_MARGIN_SECONDS = 0.2


class Source(NamedTuple):
    """An audio file, with what is said in it and eSpeak NG's code for its language, if known."""

    audio: Path
    text: str = ""
    language: str = ""


class Speech(NamedTuple):
    """Samples at 16 kHz, with their transcript and its language, if known."""

    samples: Floats
    text: str = ""
    language: str = ""


def unpacked_packages(folder: Path) -> Path:
    """Download and unpack the PACKAGES, unless that has been done, and return their usr/share."""
    if not (root := folder / "debian").exists():
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=folder, check=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, folder / "unpacking"], check=True)
            package.unlink()
        (folder / "unpacking").rename(root)
    return root / "usr/share"


def real_sources(share: Path) -> dict[str, list[Source]]:
    """Return the files of each source of speech, of sound effects, and of held-out speakers."""

    def spoken(recordings: Iterable[Recording], language: str = "en-us") -> list[Source]:
        return [Source(each.audio, each.text, language) for each in recordings]

    english, held_out = split()
    stamps = _sounds(share / "tuxpaint")
    return {
        **{
            corpus: spoken(each for each in english if corpus in each.audio.parts)
            for corpus in ("librispeech", "speechocean", "an4")
        },
        "commands": spoken(read_corpus(COMMANDS / "train.csv")),
        "malayalam": spoken(read_corpus(DATA / "corpora/malayalam/train.csv"), "ml"),
        "asterisk": list(_telephone_prompts(share)),
        "tuxpaint": [_described_stamp(path) for path in stamps if "_desc" in path.name],
        "ktuberling": list(map(Source, _sounds(share / "ktuberling"))),
        "klettres": _letters_and_syllables(share / "klettres"),
        # The sounds of letters and numbers are people saying them.
        "effects": [
            Source(p) for p in stamps if "_desc" not in p.name and "symbols" not in p.parts
        ],
        "held-out": spoken(held_out),
    }


def captions(path: Path) -> dict[str, str]:
    """Return the caption of one of Tux Paint's stamps in each language but English."""
    return dict(re.findall(r"(?m)^(\w+)\.utf8=(.+)", path.read_text("utf-8")))


def trimmed(sources: Iterable[Source]) -> Iterator[Speech]:
    """Yield each file that holds a sound, with only a short pause at each end."""
    for path, text, language in sources:
        try:
            sound = Recording(path).read().resampled(RATE)
        except KanosaError as error:  # The packages hold a few empty or damaged files.
            print(f"Left out: {error}")
            continue
        if span := find_speech(sound):
            start, end = max(span.start - _MARGIN_SECONDS, 0), span.end + _MARGIN_SECONDS
            yield Speech(sound.samples[int(start * RATE) : int(end * RATE)], text, language)


def _sounds(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".ogg", ".opus"))


def _espeak_code(locale: str) -> str:
    return locale.replace("_", "-").lower()


def _telephone_prompts(share: Path) -> Iterator[Source]:
    for code, language in _ASTERISK_LANGUAGES.items():
        listing = share / f"doc/asterisk-core-sounds-{code}/core-sounds-{code}.txt.gz"
        texts = dict(
            re.findall(r"(?m)^([\w/-]+): *(.+)", gzip.decompress(listing.read_bytes()).decode())
        )
        [folder] = (share / "asterisk/sounds").glob(f"{code}_*")
        for path in _sounds(folder):
            text = texts.get(str(path.relative_to(folder).with_suffix("")), "")
            # Brackets hold remarks, such as a tone's name, which are not said.
            yield Source(path, "" if re.search(r"[\[(<*#]", text) else text, language)


def _described_stamp(path: Path) -> Source:
    stamp, _, locale = path.stem.partition("_desc_")
    caption = path.with_name(f"{stamp}.txt")
    text = captions(caption).get(locale, "") if caption.exists() else ""
    return Source(path, text, _espeak_code(locale))


def _letters_and_syllables(folder: Path) -> list[Source]:
    """Only syllables get a transcript, as a letter may be said by its name or by its sound."""
    syllables = {
        folder / sound.attrib["file"]: sound.attrib["name"].lower()
        for listing in folder.glob("*/sounds.xml")
        for sound in ElementTree.parse(listing).iterfind(".//syllables/sound")
    }
    return [
        Source(path, syllables.get(path, ""), _espeak_code(path.relative_to(folder).parts[0]))
        for path in _sounds(folder)
    ]
