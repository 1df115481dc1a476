"""A model to and from the contents of its file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from kanosa.arrays import Array
from kanosa.emissions import Codebook, Discrete, Emissions, Gaussians, Streams
from kanosa.errors import KanosaError
from kanosa.features import FrontEnd
from kanosa.hmm.em import Parameters
from kanosa.hmm.transitions import Transitions
from kanosa.model.container import DAMAGED, Contents, read_contents, write_contents
from kanosa.model.inventory import Inventory, Pronunciation, Unit
from kanosa.model.model import Model


def save_model(model: Model, path: Path) -> None:
    transitions = model.parameters.transitions
    arrays = {"transitions": transitions.probabilities, "occupancy": model.occupancy}
    if model.transform is not None:
        arrays["transform"] = model.transform
    description = {
        "method": model.method,
        "confidence_scale": model.confidence_scale,
        "takes": dict(model.takes),
        "front_end": asdict(model.front_end),
        "units": dict(model.inventory.units),
        "lexicon": dict(model.inventory.lexicon),
        "transitions": {"sizes": transitions.sizes, "floor": transitions.floor},
        "emissions": _pack(model.parameters.emissions, arrays, "emissions."),
    }
    write_contents(path, Contents(description, arrays))


def load_model(path: Path) -> Model:
    description, arrays = read_contents(path)
    try:
        settings = description["front_end"]
        units = {
            name: Unit(tuple(states), at) for name, (states, at) in description["units"].items()
        }
        lexicon = {
            word: tuple(Pronunciation(tuple(names), float(weight)) for names, weight in variants)
            for word, variants in description["lexicon"].items()
        }
        return Model(
            method=description["method"],
            front_end=FrontEnd(**settings | {"delta_windows": tuple(settings["delta_windows"])}),
            transform=arrays.get("transform"),
            inventory=Inventory(units, lexicon),
            parameters=Parameters(
                Transitions(arrays["transitions"], **description["transitions"]),
                _unpack(description["emissions"], arrays, "emissions."),
            ),
            confidence_scale=description["confidence_scale"],
            occupancy=arrays["occupancy"],
            takes=description["takes"],
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise KanosaError(f"{path}: {DAMAGED} ({error})") from error


def _pack(emissions: Emissions, arrays: dict[str, Array], prefix: str) -> dict[str, Any]:
    """Describe the emissions, and add their arrays to `arrays`."""
    match emissions:
        case Gaussians():
            arrays |= {prefix + name: getattr(emissions, name) for name in Gaussians.FIELDS}
            return {"kind": "gaussians"}
        case Discrete():
            arrays[prefix + "probabilities"] = emissions.probabilities
            return {"kind": "discrete", "floor": emissions.floor}
        case Codebook():
            arrays[prefix + "codewords"] = emissions.codewords
            return _pack(emissions.table, arrays, prefix) | {"kind": "codebook"}
        case Streams():
            parts = [_pack(part, arrays, f"{prefix}{i}.") for i, part in enumerate(emissions.parts)]
            return {"kind": "streams", "weights": emissions.weights, "parts": parts}
    raise TypeError(f"{type(emissions).__name__} has no stored form")


def _unpack(description: dict[str, Any], arrays: dict[str, Array], prefix: str) -> Emissions:
    match description:
        case {"kind": "gaussians"}:
            return Gaussians(**{name: arrays[prefix + name] for name in Gaussians.FIELDS})
        case {"kind": "discrete" | "codebook" as kind, "floor": floor}:
            table = Discrete(arrays[prefix + "probabilities"], floor)
            return table if kind == "discrete" else Codebook(arrays[prefix + "codewords"], table)
        case {"kind": "streams", "weights": weights, "parts": parts}:
            unpacked = [_unpack(part, arrays, f"{prefix}{i}.") for i, part in enumerate(parts)]
            return Streams(unpacked, weights)
    raise KanosaError("its emissions are of an unknown kind")
