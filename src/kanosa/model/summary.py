"""The main facts about a model file, found without loading the model."""

from pathlib import Path
from typing import Any

from kanosa.errors import KanosaError
from kanosa.model.container import DAMAGED, read_contents

_COUNTED_ARRAYS = {"gaussians": ".means", "codewords": ".codewords"}


def summarise(path: Path) -> dict[str, Any]:
    description, arrays = read_contents(path)
    counts = {
        label: sum(len(array) for name, array in arrays.items() if name.endswith(suffix))
        for label, suffix in _COUNTED_ARRAYS.items()
    }
    try:
        return {
            "method": description["method"],
            "rate": description["front_end"]["rate"],
            "features": description["front_end"]["kind"],
            "frame_seconds": description["front_end"]["shift_seconds"],
            "words": len(description["takes"]),
            "states": len({s for states, _ in description["units"].values() for s in states}),
            **{label: count for label, count in counts.items() if count},
            "bytes": path.stat().st_size,
            "takes": dict(description["takes"]),
        }
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise KanosaError(f"{path}: {DAMAGED}") from error
