"""A model to and from the contents of its file."""

from dataclasses import asdict
from pathlib import Path
from types import UnionType
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

import numpy as np

from kanosa.arrays import Array, with_prefix
from kanosa.emissions import Emissions, Gaussians
from kanosa.errors import KanosaError, require
from kanosa.features import Encoder, FeatureExtractor, FrontEnd
from kanosa.features.encoder.weights import Pretrained
from kanosa.features.tdnn import TdnnLayer
from kanosa.hmm.transitions import Transitions
from kanosa.language.g2p import GraphemeToPhoneme
from kanosa.language.lexicon import Pronunciation
from kanosa.language.ngram import NGram, Order
from kanosa.model.acoustic import AcousticModel
from kanosa.model.calibration import Calibration
from kanosa.model.container import DAMAGED, Contents, write_contents
from kanosa.model.inventory import Inventory, Unit
from kanosa.model.migration import read_model_contents
from kanosa.model.model import Model, ModelKind, SearchSettings
from kanosa.model.tying import Tying


def save_model(model: Model, path: Path) -> None:
    """Write the model in the present format."""
    write_contents(path, contents_of(model))


def load_model(path: Path) -> Model:
    """Read a model of any format, or raise KanosaError."""
    contents = read_model_contents(path)
    try:
        return model_of(contents)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise KanosaError(f"{path}: {DAMAGED} ({error})") from error


def contents_of(model: Model) -> Contents:
    """Return the description and the arrays that the model's file holds."""
    transitions = model.acoustic.transitions
    arrays: dict[str, Array] = {"transitions": transitions.probabilities}
    arrays["occupancy"] = model.acoustic.occupancy
    description: dict[str, Any] = {
        "kind": model.kind._asdict(),
        "units": dict(model.inventory.units),
        "search": model.search._asdict(),
        "takes": dict(model.takes),
        "durations": dict(model.durations),
        "front_end": _pack_front_end(model.acoustic.front_end, arrays),
        "lexicon": dict(model.inventory.lexicon),
        "transitions": {"sizes": transitions.sizes, "floor": transitions.floor},
        "emissions": _pack(model.acoustic.emissions, arrays, "emissions."),
    }
    if model.acoustic.transform is not None:
        arrays["transform"] = model.acoustic.transform
    if model.acoustic.inverse is not None:
        arrays["inverse"] = model.acoustic.inverse
    if model.acoustic.layers:
        description["layers"] = [layer.step for layer in model.acoustic.layers]
    for number, (matrix, bias, _) in enumerate(model.acoustic.layers):
        # Training rounded them already.
        arrays[f"layers.{number}"] = np.vstack((matrix, bias), dtype=np.float16)
    if model.acoustic.canonical:
        description["canonical"] = _pack(model.acoustic.canonical, arrays, "canonical.")
    if tying := model.inventory.tying:
        description["tying"] = {
            "cross_word": tying.cross_word,
            "edge": tying.edge,
            "transparent": tying.transparent,
        }
        arrays |= {"tying.nodes": tying.nodes, "tying.questions": tying.questions}
    if ngram := model.ngram:
        description["ngram"] = {"words": ngram.words, "order": len(ngram.orders)}
        for length, order in enumerate(ngram.orders, 1):
            arrays |= {f"ngram.{length}.{name}": array for name, array in order._asdict().items()}
    if pronouncer := model.g2p:
        description["pronouncer"] = {
            "language": pronouncer.language,
            "english": pronouncer.is_english,
            "universal": pronouncer.is_universal,
        }
        arrays["pronouncer.lexicon"] = np.frombuffer(pronouncer.packed_lexicon, np.uint8)
    if model.calibration:
        description["calibration"], own = model.calibration.stored()
        arrays |= {f"calibration.{name}": array for name, array in own.items()}
    if model.whole_words:
        description["whole_words"], inner = contents_of(model.whole_words)
        arrays |= {f"whole_words.{name}": array for name, array in inner.items()}
    return Contents(description, arrays)


def model_of(contents: Contents) -> Model:
    """Make the model that `contents_of` described."""
    description, arrays = contents
    names = description.get("ngram", {}).get("words", ())
    require(all(isinstance(name, str) for name in names), "a name is no text")
    require(all(type(count) is int for count in description["takes"].values()), "a count is wrong")
    tying = ngram = pronouncer = calibration = whole_words = None
    units = {name: Unit(tuple(states), at) for name, (states, at) in description["units"].items()}
    lexicon = {
        word: tuple(Pronunciation(tuple(names), float(weight)) for names, weight in variants)
        for word, variants in description["lexicon"].items()
    }
    if about := description.get("tying"):
        tying = Tying(
            arrays["tying.nodes"],
            arrays["tying.questions"],
            about["cross_word"],
            about["edge"],
            tuple(about["transparent"]),
        )
    if about := description.get("ngram"):
        orders = [
            Order(*(arrays[f"ngram.{length}.{name}"] for name in Order._fields))
            for length in range(1, about["order"] + 1)
        ]
        ngram = NGram(about["words"], orders)
    if about := description.get("pronouncer"):
        packed = arrays["pronouncer.lexicon"].tobytes()
        _typed({"language": about["language"]}, GraphemeToPhoneme)
        pronouncer = GraphemeToPhoneme(
            packed,
            about["language"],
            bool(about.get("english")),
            is_universal=bool(about.get("universal")),
        )
    if about := description.get("calibration"):
        calibration = Calibration.from_stored(about, with_prefix(arrays, "calibration."))
    if about := description.get("whole_words"):
        require("whole_words" not in about, "its taught words are wrong")
        whole_words = model_of(Contents(about, with_prefix(arrays, "whole_words.")))
    about = description.get("canonical")
    canonical = cast(Gaussians | None, about and _unpack(about, arrays, "canonical."))
    layers = [
        TdnnLayer((rows := arrays[f"layers.{number}"].astype(np.float32))[:-1], rows[-1], step)
        for number, step in enumerate(description.get("layers", ()))
    ]
    acoustic = AcousticModel(
        front_end=_unpack_front_end(description["front_end"], arrays),
        transitions=Transitions(arrays["transitions"], **description["transitions"]),
        emissions=_unpack(description["emissions"], arrays, "emissions."),
        occupancy=arrays["occupancy"],
        layers=tuple(layers),
        transform=arrays.get("transform"),
        inverse=arrays.get("inverse"),
        canonical=canonical,
    )
    return Model(
        kind=ModelKind(**_typed(description["kind"], ModelKind)),
        acoustic=acoustic,
        inventory=Inventory(units, lexicon, tying),
        search=SearchSettings(**description["search"]),
        takes=description["takes"],
        durations={word: tuple(own) for word, own in description["durations"].items()},
        ngram=ngram,
        g2p=pronouncer,
        calibration=calibration,
        whole_words=whole_words,
    )


def _typed(values: dict[str, Any], kind: type) -> dict[str, Any]:
    """Each setting must be of its field's type, and of a size that kernels can take."""

    def fits(value: object, hint: Any) -> bool:
        if get_origin(hint) is Literal:
            return value in get_args(hint)
        if isinstance(value, tuple) and get_origin(hint) is tuple:
            return all(fits(each, int) for each in value)
        kinds = get_args(hint) if isinstance(hint, UnionType) else (hint,)
        is_kind = type(value) in kinds or (type(value) is int and float in kinds)
        return is_kind and (not isinstance(value, int | float) or abs(value) < 1e7)

    hints = get_type_hints(kind)
    require(all(fits(value, hints[name]) for name, value in values.items()), "a setting is wrong")
    return values


def _pack_front_end(front_end: FeatureExtractor, arrays: dict[str, Array]) -> dict[str, Any]:
    if isinstance(front_end, FrontEnd):
        return asdict(front_end)
    # They were rounded to float16 when made, so nothing is lost.
    arrays["encoder.centre"] = front_end.centre.astype(np.float16)
    arrays["encoder.projection"] = front_end.projection.astype(np.float16)
    return {
        "kind": front_end.kind,
        "rate": front_end.rate,
        "shift_seconds": front_end.frame_seconds,
        "denoise": front_end.denoise,
        "pretrained": front_end.pretrained._asdict(),
    }


def _unpack_front_end(settings: dict[str, Any], arrays: dict[str, Array]) -> FeatureExtractor:
    if settings["kind"] != Encoder.kind:
        settings = settings | {"delta_windows": tuple(settings["delta_windows"])}
        return FrontEnd(**_typed(settings, FrontEnd))
    named = settings["pretrained"]
    pretrained = Pretrained(**named | {"layers": tuple(named["layers"])})
    centre, projection = (
        arrays[f"encoder.{n}"].astype(np.float32) for n in ("centre", "projection")
    )
    return Encoder(settings["rate"], pretrained, centre, projection, settings["denoise"])


def _pack(emissions: Emissions, arrays: dict[str, Array], prefix: str) -> dict[str, Any]:
    """Describe the emissions, and add their arrays to `arrays`."""
    settings, own = emissions.stored()
    arrays |= {prefix + name: array for name, array in own.items()}
    return settings


def _unpack(settings: dict[str, Any], arrays: dict[str, Array], prefix: str) -> Emissions:
    return Emissions.from_stored(settings, with_prefix(arrays, prefix))
