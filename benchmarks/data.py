"""Where the benchmarks find their corpora, and the corpora that they derive from them."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

from kanosa.corpus import Recording, read_corpus
from recipes.synthetic_speech import FEMALE_VOICES, MALE_VOICES, write_manifest, write_take

PROJECT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("KANOSA_DATA", PROJECT.parent / "shared")).resolve()
FSDD = DATA / "corpora" / "fsdd"
ARABIC = DATA / "corpora" / "arabic"
COMMANDS = DATA / "corpora" / "commands"
AN4 = DATA / "corpora" / "an4"
LIBRISPEECH = DATA / "corpora" / "librispeech"
SPEECHOCEAN = DATA / "corpora" / "speechocean"
CMU_DICTIONARY = DATA / "lexicons" / "cmudict.dict"
DERIVED = PROJECT / "build" / "benchmarks"


def take_number(recording: Recording) -> int:
    """In FSDD and the Arabic commands, it ends the file's name."""
    return int(recording.audio.stem.rpartition("_")[2])


def an4_as_wav() -> list[Path]:
    """All of AN4 as 16-bit WAV, which every peer can read."""
    folder = DERIVED / "an4"
    folder.mkdir(parents=True, exist_ok=True)
    sources = sorted((AN4 / "audio").glob("*.flac"))
    copies = [folder / f"{source.stem}.wav" for source in sources]
    for source, copy in zip(sources, copies, strict=True):
        if not copy.exists():
            soundfile.write(copy, *soundfile.read(source, dtype="int16"))
    return copies


def an4_manifest(part: str) -> Path:
    """Of `train` or `test`, as WAV."""
    an4_as_wav()
    rows = [(f"{r.audio.stem}.wav", r.text, r.speaker) for r in read_corpus(AN4 / f"{part}.csv")]
    return write_manifest(DERIVED / "an4" / f"{part}.csv", rows)


def synthetic_marathi(part: str) -> Path:
    """The manifest of `train`, `new-takes` or `unheard-voices`: 500 words, one take a voice."""
    manifest = DERIVED / "marathi" / f"{part}.csv"
    if manifest.exists():
        return manifest

    random = np.random.default_rng(20)
    entries = (DATA / "lexicons" / "marathi-wikipron.tsv").read_text("utf-8").splitlines()
    words = random.choice(sorted({entry.split("\t")[0] for entry in entries}), 500, replace=False)
    female, male = random.permutation(FEMALE_VOICES), random.permutation(MALE_VOICES)
    chosen = slice(10, 13) if part == "unheard-voices" else slice(10)
    rows = [
        (f"{part}/{voice}/{number}.wav", word, voice)
        for voice in (*female[chosen], *male[chosen])
        for number, word in enumerate(words)
    ]

    def synthesise(take: int) -> None:
        audio, word, voice = rows[take]
        write_take(manifest.parent / audio, word, voice, seed=[take, *part.encode()])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(synthesise, range(len(rows))))
    return write_manifest(manifest, rows)
