"""python -m recipes.stored_models: a tiny model of each kind, with what it makes of a few takes.

The tests hold every later version to these, so make them once for a format, and never again.
They are trained on the bundled synthetic speech.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import kanosa
from kanosa.cli.demo import SAMPLE
from kanosa.corpus import read_corpus
from kanosa.training.recipes.hybrid import HYBRID_RECIPES

FOLDER = Path(__file__).parents[1] / "tests" / "models"
KINDS: dict[str, dict[str, Any]] = {
    "encoder": {},
    "gmm": {"method": "gmm", "gaussians": 1},
    "vq": {"codewords": 32},
    "connected": {"method": "gmm", "speech": "connected", "gaussians": 1},
    "phones": {"units": "phones", "gaussians": 1, "speaker_adaptive": True},
    "hybrid": {"features": "fbank", "epochs": 60},
}


def main() -> None:
    HYBRID_RECIPES["fbank"] = replace(
        HYBRID_RECIPES["fbank"], width=48, steps=(1, 2), bottleneck=32
    )
    takes, expected = read_corpus(SAMPLE / "train.csv")[:48], {}
    FOLDER.mkdir(exist_ok=True)
    for kind, options in KINDS.items():
        (model := kanosa.train(takes, **options)).save(FOLDER / f"{kind}.kanosa")
        tests = {take.audio.name: take for take in read_corpus(SAMPLE / "test.csv")[:24:8]}
        expected[kind] = {name: model.recognize(take).as_json() for name, take in tests.items()}
    (FOLDER / "expected.json").write_text(
        json.dumps(expected, ensure_ascii=False, indent=1) + "\n", "utf-8"
    )


if __name__ == "__main__":
    main()
