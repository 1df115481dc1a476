"""The calibration that each kind of model is given. `recipes/calibration` makes their file."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import safetensors

from kanosa.arrays import Array, with_prefix
from kanosa.emissions import TypicalFrames
from kanosa.features import FeatureExtractor
from kanosa.features.encoder import size_of
from kanosa.model.calibration import Calibration
from kanosa.model.model import Model, ModelKind

DEFAULTS_FILE = Path(__file__).with_suffix(".safetensors")

CEPSTRAL_RATES = (8_000, 11_025, 16_000)
"""The rates for which there are typical frames of the cepstra of isolated words."""

NO_TYPICAL_FRAMES = TypicalFrames(*np.empty((2, 0, 0), np.float32))


def family_of(model: Model) -> str:
    """Name the calibration for a model. Those whose scores behave alike share one."""
    kind, prefix = model.kind, "small " * (size_of(model.acoustic.front_end) == "small")
    if model.is_universal:
        return f"{prefix}universal hybrid"
    return prefix + kind.method + " words" * (kind.is_isolated_words or kind.method == "vq")


def front_end_name(front_end: FeatureExtractor) -> str:
    """Name the typical frames that suit a front end of whole words."""
    if size := size_of(front_end):
        return f"{size} encoder frames"
    return f"cepstra {min(CEPSTRAL_RATES, key=lambda rate: abs(rate - front_end.rate))}"


def needs_typical_frames(kind: ModelKind) -> bool:
    """Tell whether a model's own states are too few to stand for all speech.

    Gaussians that were trained on sentences, and hybrids, have heard enough to do without.
    """
    return kind.is_isolated_words or kind.method == "encoder"


def typical_frames_for(front_end: FeatureExtractor) -> TypicalFrames:
    """Return this version's typical frames of speech and of noise, for a front end."""
    arrays = with_prefix(read_defaults()[1], f"{front_end_name(front_end)}.")
    return TypicalFrames(*(arrays[name].astype(np.float32) for name in TypicalFrames._fields))


def default_calibration(model: Model) -> Calibration:
    """Return this version's calibration for a model of that kind."""
    (settings, arrays), family, typical = read_defaults(), family_of(model), NO_TYPICAL_FRAMES
    if needs_typical_frames(model.kind):
        typical = typical_frames_for(model.acoustic.front_end)
    own = with_prefix(arrays, f"{family}.") | typical._asdict()
    return Calibration.from_stored(settings[family], own)


def calibrated(model: Model) -> Model:
    """Give a model the default calibration, unless it has its own."""
    return model if model.calibration else replace(model, calibration=default_calibration(model))


@cache
def read_defaults() -> tuple[dict[str, dict[str, object]], dict[str, Array]]:
    """Read the package's file: the settings of each family, and all the arrays."""
    with safetensors.safe_open(DEFAULTS_FILE, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return json.loads(file.metadata()["settings"]), arrays
