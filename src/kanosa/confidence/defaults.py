"""The calibration that each kind of model is given. `recipes/calibration` makes their file."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import safetensors

from kanosa.arrays import Array, with_prefix
from kanosa.emissions import TypicalFrames
from kanosa.model.calibration import Calibration
from kanosa.model.model import Model, ModelKind

DEFAULTS_FILE = Path(__file__).with_suffix(".safetensors")

CEPSTRAL_RATES = (8_000, 11_025, 16_000)
"""The rates for which there are typical frames of the cepstra of isolated words."""


def family_of(kind: ModelKind) -> str:
    """Name the calibration for a kind of model. Kinds whose scores behave alike share one."""
    if kind.is_isolated_words or kind.method == "vq":
        return f"{kind.method} words"
    return kind.method


def front_end_name(model: Model) -> str | None:
    """Name the typical frames that suit a model's front end, if it needs any.

    A model of phones has heard all the sounds of a language, so its own states are enough.
    """
    front_end = model.acoustic.front_end
    if model.kind.method == "encoder":
        return "encoder"
    if model.kind.is_isolated_words:
        return f"cepstra {min(CEPSTRAL_RATES, key=lambda rate: abs(rate - front_end.rate))}"
    return None


def default_calibration(model: Model) -> Calibration:
    """Return this version's calibration for a model of that kind."""
    settings, arrays = _defaults()
    family, nothing = family_of(model.kind), np.empty((0, 0), np.float32)
    typical = dict.fromkeys(TypicalFrames._fields, nothing)
    typical |= with_prefix(arrays, f"{front_end_name(model)}.")
    return Calibration.from_stored(settings[family], with_prefix(arrays, f"{family}.") | typical)


def calibrated(model: Model) -> Model:
    """Give a model the default calibration, unless it has its own."""
    return model if model.calibration else replace(model, calibration=default_calibration(model))


@cache
def _defaults() -> tuple[dict[str, dict[str, object]], dict[str, Array]]:
    with safetensors.safe_open(DEFAULTS_FILE, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return json.loads(file.metadata()["settings"]), arrays
