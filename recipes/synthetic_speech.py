"""Synthetic Marathi takes from espeak-ng, each with its own pitch, speed and light noise."""

import csv
import io
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr

RATE = 16_000

# espeak-ng's variants, without its special effects (whispers, robots) and near copies.
FEMALE_VOICES = (
    *("f1", "f2", "f3", "f4", "f5", "Alicia", "Andrea"),
    *("Annie", "anika", "aunty", "belinda", "grandma", "linda", "steph"),
)
MALE_VOICES = (
    *("m1", "m2", "m3", "m4", "m5", "m6", "m7"),
    *("m8", "Andy", "Denis", "Gene", "Hugo", "Lee", "Michael"),
)


def write_take(path: Path, word: str, voice: str, seed: list[int]) -> None:
    """Say `word` once, into an audio file whose format follows from its extension."""
    random = np.random.default_rng(seed)
    pitch, words_a_minute = random.integers(30, 71), random.integers(140, 201)
    options = ["-v", f"mr+{voice}", "-p", str(pitch), "-s", str(words_a_minute), "-z", "--stdout"]
    spoken = subprocess.run(
        ["espeak-ng", *options], input=word.encode(), capture_output=True, check=True
    )
    samples, rate = soundfile.read(io.BytesIO(spoken.stdout))
    speech = soxr.resample(np.trim_zeros(samples), rate, RATE)
    speech *= random.uniform(0.3, 0.8) / np.abs(speech).max()

    take = np.pad(speech, random.integers(RATE // 10, RATE // 4, size=2))
    noise_level = speech.std() * 10 ** (-random.uniform(25, 35) / 20)
    path.parent.mkdir(parents=True, exist_ok=True)
    container, codec = ("OGG", "OPUS") if path.suffix == ".opus" else (None, None)
    take += random.normal(0, noise_level, len(take))
    soundfile.write(path, take, RATE, subtype=codec, format=container)


def write_manifest(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    """Write rows of (audio, text, speaker)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("audio", "text", "speaker"), *rows])
    return path
