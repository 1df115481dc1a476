"""The main facts about a model file, found without loading the model."""

from pathlib import Path
from typing import Any

from kanosa.arrays import Array
from kanosa.encoder_sizes import size_named
from kanosa.errors import KanosaError
from kanosa.language.labels import is_counter_example
from kanosa.model.container import DAMAGED
from kanosa.model.migration import read_model_contents
from kanosa.model.tying import LEAF

_COUNTED_ARRAYS = {"gaussians": ".means", "codewords": ".codewords", "directions": ".directions"}


def _state_count(description: dict[str, Any], arrays: dict[str, Array]) -> int:
    if "tying" in description:
        return int((arrays["tying.nodes"][:, 0] == LEAF).sum())
    return len({state for states, _ in description["units"].values() for state in states})


def _about_sentences(description: dict[str, Any]) -> dict[str, Any]:
    facts: dict[str, Any] = {"units": description["kind"]["units"]}
    if pronouncer := description.get("pronouncer"):
        tying = description.get("tying")
        facts |= {
            "phones": " ".join(list(description["units"])[2:]),
            "context": "none"
            if not tying
            else "cross-word"
            if tying["cross_word"]
            else "word-internal",
        } | ({"language": pronouncer["language"]} if pronouncer["language"] else {})
        facts |= {"lexicon": "CMU's, for any English word"} if pronouncer.get("english") else {}
        facts |= {"lexicon": "the IPA, for any word"} if pronouncer.get("universal") else {}
    ngram = description.get("ngram")
    facts["expects"] = f"sentences, by a {ngram['order']}-gram" if ngram else "one word"
    shown = {name: value for name, value in description["search"].items() if value is not None}
    return facts | {name: value for name, value in shown.items() if name != "confidence_scale"}


def _optional_facts(description: dict[str, Any]) -> dict[str, Any]:
    pretrained = description["front_end"].get("pretrained")
    facts = {
        "encoder": pretrained and size_named(pretrained["name"]),
        "weights": pretrained and f"{pretrained['name']} at {pretrained['revision'][:8]}",
        "layers": len(description.get("layers", ())),
        "denoise": description["front_end"].get("denoise"),
        "speaker_adaptive": "canonical" in description,
        "warp": description["front_end"].get("warp", 1) != 1 and description["front_end"]["warp"],
        "others": sum(map(is_counter_example, description["lexicon"])),
    }
    return {name: fact for name, fact in facts.items() if fact}


def summarise(path: Path) -> dict[str, Any]:
    """Return the facts that `kanosa info` prints."""
    description, arrays = read_model_contents(path)
    own = {name: array for name, array in arrays.items() if name.startswith("emissions.")}
    counts = {
        label: sum(len(array) for name, array in own.items() if name.endswith(suffix))
        for label, suffix in _COUNTED_ARRAYS.items()
    }
    try:
        return {
            "method": description["kind"]["method"],
            "rate": description["front_end"]["rate"],
            "features": description["front_end"]["kind"],
            **_optional_facts(description),
            "frame_seconds": description["front_end"]["shift_seconds"],
            "words": len(description["takes"]),
            "states": _state_count(description, arrays),
            **{label: count for label, count in counts.items() if count},
            **_about_sentences(description),
            "bytes": path.stat().st_size,
            "takes": dict(description["takes"]),
        }
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise KanosaError(f"{path}: {DAMAGED}") from error
