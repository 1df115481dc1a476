"""Setting each word's threshold, from its length, and from the number and fit of its takes."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats
from kanosa.decoding.isolated import Ranking, WordSearch
from kanosa.emissions import Codebook, Emissions, VonMisesFisher
from kanosa.features.encoder import bundled_basis
from kanosa.language.labels import is_counter_example
from kanosa.model.model import Model
from kanosa.model.refusal import UNSET, Evidence, Refusal
from kanosa.training.dataset import Dataset, WordSummary
from kanosa.training.shards import Shard
from kanosa.training.shortlists import shortlists

CALIBRATION_FILE = Path(__file__).with_name("calibration.json")

_BACKGROUND_GAUSSIANS = 32
_TAKES_TRIED = 3
_SECONDS, _TAKES = (0.25, 0.8), (3, 50)  # The ranges that calibration has seen enough of.


class Calibration(NamedTuple):
    """One method's logistic regression, from `recipes/calibration.py`."""

    handicap: float
    evidence: list[float]
    scale: list[float]
    threshold: list[float]
    """These two weigh a word's traits."""


def calibration_of(method: str) -> Calibration:
    return Calibration(**json.loads(CALIBRATION_FILE.read_text("utf-8"))[method])


def any_sound(emissions: VonMisesFisher) -> VonMisesFisher:
    """One state, with the model's pauses and the bundled speech of many languages."""
    means = np.concatenate((emissions.means[: emissions.sizes[0]], bundled_basis().speech))
    return VonMisesFisher(means, np.array([len(means)]), emissions.concentration)


def with_background(model: Model) -> Model:
    emissions, calibration = model.acoustic.emissions, calibration_of(model.kind.method)
    background: Emissions
    if isinstance(emissions, VonMisesFisher):
        background = any_sound(emissions)
    else:
        counts = model.acoustic.occupancy + 1e-3
        if isinstance(emissions, Codebook):
            background = emissions._with_table(
                np.average(emissions.table.probabilities, 0, counts)[None]
            )
        else:
            background = emissions.as_gaussians()._merged(
                counts.astype(float), _BACKGROUND_GAUSSIANS
            )
    thresholds = dict.fromkeys(model.takes, UNSET) | dict(
        model.refusal.thresholds if model.refusal else {}
    )
    fresh = Refusal(background, calibration.handicap, tuple(calibration.evidence), thresholds)
    return replace(model, refusal=fresh)


def rehearsed(model: Model, dataset: Dataset) -> dict[str, Ranking]:
    """What the model makes of a few takes of each word."""
    inventory, alike, features = model.inventory, shortlists(dataset), dataset.features
    # Old words have no takes to be outlined by, so all of them are tried.
    old = [
        word for word in inventory.words if word not in dataset.words
    ] + inventory.counter_examples
    whole = None if alike else WordSearch(model, inventory.words, 2)

    def among(word: str) -> WordSearch:
        names = [n for n in dict.fromkeys((*old, word, *alike[word])) if n in inventory.lexicon]
        return WordSearch(
            model, [name for name in names if not is_counter_example(name)], 2, among=names
        )

    def tried(shard: Shard) -> Ranking:
        takes, search = features.takes(shard).frames, whole or among(str(shard.word))
        chosen = np.unique(np.linspace(0, len(takes) - 1, _TAKES_TRIED).astype(int))
        return search.ranked(model.acoustic.transformed(takes.picked(chosen)))

    return {
        word: own for word, own in dataset.map_words(tried).items() if not is_counter_example(word)
    }


def traits_of(model: Model, word: str, own: WordSummary, evidence: Evidence) -> Floats:
    seconds = np.clip(own.usual_length * model.acoustic.front_end.frame_seconds, *_SECONDS)
    takes = np.clip(model.takes[word], *_TAKES)
    return np.array([1, np.log(seconds), np.log(takes), np.median(evidence.fit)])


def with_thresholds(
    model: Model, taught: Mapping[str, WordSummary], rehearsal: Mapping[str, Ranking]
) -> Model:
    assert model.refusal
    calibration, thresholds = calibration_of(model.kind.method), dict(model.refusal.thresholds)
    for word, ranking in rehearsal.items():
        traits = traits_of(model, word, taught[word], ranking.evidence)
        scale, threshold = np.exp(traits @ calibration.scale), traits @ calibration.threshold
        thresholds[word] = round(float(scale), 4), round(float(threshold), 4)
    return replace(model, refusal=model.refusal._replace(thresholds=thresholds))
