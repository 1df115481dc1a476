"""From an HTK system to a Kanosa model."""

import math
from dataclasses import replace

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import Codebook, Discrete, Emissions, Streams
from kanosa.errors import require
from kanosa.hmm.em import Parameters
from kanosa.hmm.transitions import Transitions
from kanosa.htk.config import Config
from kanosa.htk.contexts import Contexts
from kanosa.htk.dictionaries import Dictionary
from kanosa.htk.model_set import ModelSet
from kanosa.htk.observations import Observations
from kanosa.htk.system import System
from kanosa.language.labels import normalised
from kanosa.language.lexicon import PAUSE_PHONES, Pronunciation
from kanosa.language.network import SILENCE
from kanosa.language.smoothing import estimate
from kanosa.model.inventory import Unit
from kanosa.model.model import Model, SearchSettings
from kanosa.model.tying import LEAF

_SETTINGS = {
    "gmm": SearchSettings(lm_weight=12, word_penalty=20, beam=300, confidence_scale=0.07),
    "vq": SearchSettings(lm_weight=3, word_penalty=10, beam=100, confidence_scale=0.2),
}
_SKIPPABLE = "<skippable pause>"


def imported(models: ModelSet, dictionary: Dictionary, config: Config, rate: int | None) -> Model:
    """It expects any sequence of the dictionary's words."""
    period = 1e7 / rate if rate else config.get("SOURCERATE", 0.0)
    require(period > 0, "give the --rate of the audio that the models were trained on")
    require(
        "TARGETRATE" in config.settings,
        "give HCopy's configuration with -C, so that audio is coded as in training",
    )
    system, observations = System(models), Observations(config)
    kind = observations.target.minus("CKV") if models.is_discrete else models.kind
    assert kind
    front_end = observations.front_end(period, kind.minus("N"))
    columns, emissions = system.columns, system.parameters.emissions
    if models.is_discrete:
        widths = [each.means.shape[1] for each in observations.vq_table.quantisers]
        columns = np.concatenate(kind.stream_columns(widths))
        emissions = _with_codebooks(emissions, observations)
    given = front_end.dimension - kind.has("N")
    sizes = f"the configuration gives {given} values a frame, and the models take {len(columns)}"
    require(given == len(columns), f"{sizes}; check NUMCEPS and NUMCHANS")
    whole = kind.minus("N").columns(front_end.dimension)
    taken = np.take([whole.index(column) for column in kind.columns(len(columns))], columns)
    transform = np.eye(len(whole), dtype=np.float32)[:, taken]

    definitions = [definition for own in dictionary.values() for definition in own]
    pauses = {
        phone for each in definitions for phone in each.phones if phone.lower() in PAUSE_PHONES
    }
    pauses |= {each.phones[0] for each in definitions if not each.output and len(each.phones) == 1}
    pauses |= set(PAUSE_PHONES) & models.models.keys()
    require(pauses, "the dictionary has no pause; add a line such as SILENCE [] sil")
    contexts = Contexts(system, [*(each.phones for each in definitions), *zip(pauses)], config)
    lexicon: dict[str, dict[tuple[str, ...], float]] = {}
    for word, _, probability, phones in definitions:
        length = max(
            (index + 1 for index, phone in enumerate(phones) if phone not in pauses), default=0
        )
        if spelt := contexts.units(phones, word)[:length]:
            lexicon.setdefault(normalised(word), {}).setdefault(spelt, math.log(probability))
    words = list(lexicon)
    require(words, "the dictionary has no words but pauses")
    lexicon[SILENCE] = {contexts.units([pause], pause): 0.0 for pause in sorted(pauses)}

    inventory = contexts.inventory(
        {word: tuple(map(Pronunciation._make, own.items())) for word, own in lexicon.items()}
    )
    transitions = system.parameters.transitions
    resting = [inventory.units[name] for (name,) in lexicon[SILENCE]]
    if not any(transitions.matrix(unit.matrix)[0, -1] for unit in resting):
        require(
            not inventory.tying,
            "triphones across words need a pause that can be skipped, such as sp",
        )
        matrices = [
            *map(transitions.matrix, range(len(transitions.sizes))),
            _skippable(transitions.matrix(resting[0].matrix)),
        ]
        transitions = Transitions.of(matrices)
        units = {**inventory.units, _SKIPPABLE: Unit(resting[0].states, len(matrices) - 1)}
        inventory = replace(
            inventory,
            units=units,
            lexicon={**inventory.lexicon, SILENCE: (Pronunciation((_SKIPPABLE,)),)},
        )
    if tying := inventory.tying:  # A context that has no model is as unlikely as a pause there.
        lacking = (tying.nodes[:, 0] == LEAF) & (tying.nodes[:, 1] == len(system.states))
        tying.nodes[lacking, 1] = system.units[models.models[min(pauses)].name].states[0]

    method = "vq" if models.is_discrete else "gmm"
    occupancy = np.zeros(emissions.statistics_shape[0], np.float32)
    parameters, takes = Parameters(transitions, emissions), dict.fromkeys(words, 0)
    return Model(
        method,
        front_end,
        transform,
        inventory,
        parameters,
        _SETTINGS[method],
        occupancy,
        takes,
        estimate([words], 1),
    )


def _skippable(matrix: Floats) -> Floats:
    halved = matrix.copy()
    halved[0] /= 2
    halved[0, -1] = 0.5
    return halved


def _with_codebooks(emissions: Emissions, observations: Observations) -> Emissions:
    tables, parts = emissions.parts if isinstance(emissions, Streams) else [emissions], []
    quantisers = observations.vq_table.quantisers
    require(len(tables) == len(quantisers), "VQTABLE has another number of streams than the models")
    for table, (means, precisions, children, symbols) in zip(tables, quantisers, strict=True):
        require(
            precisions is None and children is None,
            "only a flat codebook with plain distances can be imported",
        )
        assert isinstance(table, Discrete)
        shares = table.probabilities / table.probabilities.sum(axis=1, keepdims=True)
        parts.append(Codebook(means[symbols.argsort()].astype(np.float32), Discrete(shares)))
    return Streams(parts, emissions.weights) if isinstance(emissions, Streams) else parts[0]
