"""From an HTK system to a Kanosa model."""

import math
from dataclasses import replace

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions import Codebook, Discrete, Emissions, Streams
from kanosa.errors import require
from kanosa.hmm.transitions import Transitions
from kanosa.htk.config import Config
from kanosa.htk.contexts import ContextExpander
from kanosa.htk.dictionaries import Dictionary
from kanosa.htk.kinds import ParameterKind
from kanosa.htk.model_set import ModelSet
from kanosa.htk.observations import ObservationLoader
from kanosa.htk.system import System
from kanosa.language.labels import normalised
from kanosa.language.lexicon import PAUSE_PHONES, Pronunciation
from kanosa.language.network import SILENCE
from kanosa.language.smoothing import estimate
from kanosa.model.acoustic import AcousticModel
from kanosa.model.inventory import Inventory, Unit
from kanosa.model.model import Model, ModelKind, SearchSettings
from kanosa.model.tying import LEAF

_SETTINGS = {
    "gmm": SearchSettings(lm_weight=12, word_penalty=20, beam=300, confidence_scale=0.07),
    "vq": SearchSettings(lm_weight=3, word_penalty=10, beam=100, confidence_scale=0.2),
}
_SKIPPABLE = "<skippable pause>"


def imported(models: ModelSet, dictionary: Dictionary, config: Config, rate: int | None) -> Model:
    """Return an HTK system as a model that expects any sequence of the dictionary's words."""
    period = 1e7 / rate if rate else config.get("SOURCERATE", 0.0)
    require(period > 0, "give the --rate of the audio that the models were trained on")
    advice = "give HCopy's configuration with -C, so that audio is coded as in training"
    require("TARGETRATE" in config.settings, advice)
    system, observations = System(models), ObservationLoader(config)
    kind = observations.target.minus("CKV") if models.is_discrete else models.kind
    assert kind
    front_end = observations.front_end(period, kind.minus("N"))
    method, columns, emissions = "gmm", system.columns, system.parameters.emissions
    if models.is_discrete:
        widths = [each.means.shape[1] for each in observations.vq_table.quantisers]
        method, columns = "vq", np.concatenate(kind.stream_columns(widths))
        emissions = _with_codebooks(emissions, observations)

    inventory, transitions = _with_optional_pause(
        _inventory(system, dictionary, config), system.parameters.transitions
    )
    occupancy = np.zeros(emissions.statistics_shape[0], np.float32)
    transform = _selecting(kind, front_end.dimension, columns)
    # With no way to pronounce new words, its words are its units as far as users can tell.
    return Model(
        ModelKind("vq" if models.is_discrete else "gmm", "words", "connected"),
        AcousticModel(front_end, transitions, emissions, occupancy, transform=transform),
        inventory,
        _SETTINGS[method],
        dict.fromkeys(inventory.words, 0),
        estimate([list(inventory.words)], 1),
    )


def _selecting(kind: ParameterKind, dimension: int, columns: Integers) -> Floats:
    """Return the matrix that drops what _N suppresses, and sorts the rest by stream."""
    given = dimension - kind.has("N")
    sizes = f"the configuration gives {given} values a frame, and the models take {len(columns)}"
    require(given == len(columns), f"{sizes}; check NUMCEPS and NUMCHANS")
    whole = kind.minus("N").columns(dimension)
    taken = np.take([whole.index(column) for column in kind.columns(given)], columns)
    return np.eye(dimension, dtype=np.float32)[:, taken]


def _inventory(system: System, dictionary: Dictionary, config: Config) -> Inventory:
    """Return the dictionary's words without their final pauses, which Kanosa adds itself."""
    definitions, models = [each for own in dictionary.values() for each in own], system.set.models
    phones = {phone for each in definitions for phone in each.phones} | models.keys()
    pauses = {phone for phone in phones if phone.lower() in PAUSE_PHONES}
    pauses |= {each.phones[0] for each in definitions if not each.output and len(each.phones) == 1}
    require(pauses, "the dictionary has no pause; add a line such as SILENCE [] sil")
    contexts = ContextExpander(
        system, [*(each.phones for each in definitions), *zip(pauses)], config
    )

    lexicon: dict[str, dict[tuple[str, ...], float]] = {}
    for word, _, probability, own in definitions:
        length = max((at + 1 for at, phone in enumerate(own) if phone not in pauses), default=0)
        if units := contexts.units(own, word)[:length]:
            lexicon.setdefault(normalised(word), {}).setdefault(units, math.log(probability))
    require(lexicon, "the dictionary has no words but pauses")
    lexicon[SILENCE] = {contexts.units([pause], pause): 0.0 for pause in sorted(pauses)}
    inventory = contexts.inventory(
        {word: tuple(map(Pronunciation._make, own.items())) for word, own in lexicon.items()}
    )
    if tying := inventory.tying:  # A context that has no model is as unlikely as a pause there.
        lacking = (tying.nodes[:, 0] == LEAF) & (tying.nodes[:, 1] == len(system.states))
        tying.nodes[lacking, 1] = system.units[models[min(pauses)].name].states[0]
    return inventory


def _with_optional_pause(
    inventory: Inventory, transitions: Transitions
) -> tuple[Inventory, Transitions]:
    pauses = [inventory.units[units[0]] for units, _ in inventory.lexicon[SILENCE]]
    if any(transitions.matrix(pause.matrix)[0, -1] for pause in pauses):
        return inventory, transitions
    require(not inventory.tying, "triphones across words need a pause that can be skipped, as sp")
    skippable = transitions.matrix(pauses[0].matrix).copy()
    skippable[0] /= 2
    skippable[0, -1] = 0.5
    matrices = [*map(transitions.matrix, range(len(transitions.sizes))), skippable]
    units = {**inventory.units, _SKIPPABLE: Unit(pauses[0].states, len(matrices) - 1)}
    lexicon = {**inventory.lexicon, SILENCE: (Pronunciation((_SKIPPABLE,)),)}
    return replace(inventory, units=units, lexicon=lexicon), Transitions.of(matrices)


def _with_codebooks(emissions: Emissions, observations: ObservationLoader) -> Emissions:
    tables, parts = emissions.streams, []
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
