"""Train the model `any` over both encoders: python -m recipes.any_language FOLDER

FOLDER may be that of `recipes.small_encoder`, which gathers the same speech. The recipe needs
PyTorch and PanPhon, and keeps its alignments and examples there, so that it can go on from them.
"""

import argparse
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np
import torch

from benchmarks.languages import without_malayalam
from kanosa.arrays import Integers
from kanosa.encoder_sizes import EncoderSize
from kanosa.model.bundled import bundled_file
from kanosa.model.storage import load_model, save_model
from recipes.any_language.alignment import NearestEnglish, aligned
from recipes.any_language.examples import ROWS, Crop, crops
from recipes.any_language.network import Network
from recipes.any_language.training import Targets, train
from recipes.any_language.transcripts import transcripts_in
from recipes.calibration.__main__ import main as calibrate
from recipes.small_encoder.__main__ import gather
from recipes.small_encoder.training import Batches

SPEECH_SHARES = {
    "librispeech": 13,
    "speechocean": 8,
    "an4": 2,
    "commands": 2,
    "piper": 3,
    "malayalam": 8,
    "asterisk": 10,
    "tuxpaint": 26,
    "klettres": 8,
    "espeak": 20,
}
"""How often each source is drawn, in percent."""

_BATCHES = 600
_FIRST_BATCHES, _EPOCHS, _RATE = 240, 3, 4e-3


class Recipe:
    """The stages of the recipe, over the speech that has been gathered into a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._batches = folder, Batches(folder, SPEECH_SHARES, ROWS)
        listings = (folder / f"speech/{name}.json" for name in SPEECH_SHARES)
        self._transcripts = [each for own in listings for each in transcripts_in(own)]

    @cached_property
    def alignment(self) -> Integers:
        """The state of each frame: by the nearest English states, and then by a first network."""
        if not (path := self._folder / "alignment.npy").exists():
            speech, english = self._batches.speech, load_model(bundled_file("en", "small"))
            first = self.targets(
                aligned(speech, self._transcripts, english, NearestEnglish(english))
            )
            train(network := Network("small"), self.crops("small", _FIRST_BATCHES), first, 2, _RATE)
            model = network.as_model(first.log_priors[0])
            np.save(path, aligned(speech, self._transcripts, model, model.acoustic.emissions))
        return np.asarray(np.load(path))

    def targets(self, alignment: Integers, *without: str) -> Targets:
        """Return the targets of an alignment, less those of some languages."""
        return Targets.of(self._batches.speech, self._transcripts, alignment, without)

    def crops(self, size: EncoderSize, count: int) -> list[Crop]:
        """Return the examples of so many batches, as an encoder hears them."""
        return list(crops(self._batches, count, size, self._folder / "examples"))

    def install(self, size: EncoderSize, count: int) -> None:
        """Train without Malayalam, which the benchmarks need, and then go on with it too."""
        torch.manual_seed(0)
        examples, network = self.crops(size, count), Network(size)
        for path, targets, epochs, rate in (
            (without_malayalam(size), self.targets(self.alignment, "ml"), _EPOCHS, _RATE),
            (bundled_file("any", size), self.targets(self.alignment), 1, _RATE / 2),
        ):
            train(network, examples, targets, epochs, rate)
            save_model(network.as_model(targets.log_priors[0]), path)


def main() -> None:
    """Gather and align the speech, train over each encoder, and calibrate."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    gather(folder := parser.parse_args().folder)
    recipe = Recipe(folder)
    for size in get_args(EncoderSize):
        recipe.install(size, _BATCHES)
    calibrate(["small universal hybrid", "universal hybrid"])


if __name__ == "__main__":
    main()
