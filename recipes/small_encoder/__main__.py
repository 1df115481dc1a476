"""Distil the small encoder: python -m recipes.small_encoder FOLDER [--steps N]

It needs PyTorch, and Debian's apt-get and dpkg. All its work is kept in FOLDER, and the same
command goes on from where it stopped. It uses a GPU if there is one.
"""

import argparse
import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from kanosa.arrays import Array
from kanosa.audio.noises import clatter
from kanosa.files import write_atomically, write_text
from recipes.calibration.__main__ import main as calibrate
from recipes.small_encoder import synthetic_speech
from recipes.small_encoder.examples import SENTENCES
from recipes.small_encoder.networks import Architecture
from recipes.small_encoder.package import install, teacher_arrays
from recipes.small_encoder.pools import RATE
from recipes.small_encoder.real_speech import Speech, real_sources, trimmed, unpacked_packages
from recipes.small_encoder.training import SPEECH_SHARES, Batches, train

_ESPEAK_LINES, _CLATTERS = 16_000, 400
_STEPS, _ROWS = 30_000, 96
_PEAK = 30_000
_TYPICAL_BATCHES, _TYPICAL_ROWS = 24, 32


def gather(folder: Path) -> None:
    """Write the teacher and each source of sound into the folder, unless they are there."""
    (folder / "speech").mkdir(parents=True, exist_ok=True)
    share, random = unpacked_packages(folder), np.random.default_rng(0)
    words = synthetic_speech.vocabularies(share)
    sources: dict[str, Callable[[], Iterable[Speech]]] = {
        **{name: partial(trimmed, paths) for name, paths in real_sources(share).items()},
        "espeak": lambda: synthetic_speech.espeak_speech(
            synthetic_speech.espeak_lines(words, _ESPEAK_LINES)
        ),
        "piper": partial(synthetic_speech.neural_speech, words),
        "clatter": lambda: (Speech(clatter(3 * RATE, RATE, random)) for _ in range(_CLATTERS)),
    }
    for name, sounds in sources.items():
        if not (path := folder / f"speech/{name}.safetensors").exists():
            print(f"Gathering {name}", flush=True)
            own = [each for each in sounds() if each.samples.any()]
            write_text(path.with_suffix(".json"), json.dumps([each[1:] for each in own]))
            write_atomically(path, safetensors.numpy.save(end_to_end(own)))
    if not (path := folder / "teacher.safetensors").exists():
        write_atomically(path, safetensors.numpy.save(teacher_arrays()))


def end_to_end(sounds: Iterable[Speech]) -> dict[str, Array]:
    """Return the arrays of a source's file, in which all the sounds have the same peak."""
    own = [(each / np.abs(each).max() * _PEAK).astype(np.int16) for each, *_ in sounds]
    return {"samples": np.concatenate(own), "lengths": np.array(list(map(len, own)))}


def main() -> None:
    """Gather the data, train the student, put it into the package, and calibrate its models."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=_STEPS)
    arguments = parser.parse_args()
    gather(arguments.folder)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_float32_matmul_precision("high")
    student = train(arguments.folder, Architecture(), arguments.steps, _ROWS)
    make = Batches(arguments.folder, SPEECH_SHARES, _ROWS).make
    install(student, [make(_TYPICAL_ROWS, SENTENCES) for _ in range(_TYPICAL_BATCHES)])
    calibrate(["small encoder words", "small hybrid", "small encoder"])


if __name__ == "__main__":
    main()
