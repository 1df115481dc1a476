"""From a Kanosa model to files that HVite decodes with."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import cast

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.corpus import Recording
from kanosa.corpus.analysis import front_end_frames
from kanosa.emissions import Codebook
from kanosa.emissions.clustering import nearest
from kanosa.errors import require
from kanosa.htk.kinds import ParameterKind
from kanosa.htk.labels import in_context
from kanosa.htk.model_set import Density, HmmDefinition, ModelSet, State, TransitionMatrix
from kanosa.htk.model_writing import MacroWriter
from kanosa.htk.networks import NULL, SlfLink, SlfNetwork, bigram_network, network_lines
from kanosa.htk.observations import DISCRETE
from kanosa.htk.parameter_files import ParameterData, packed
from kanosa.htk.text import write_bytes, write_lines, written
from kanosa.language.network import SILENCE
from kanosa.language.ngram import END, START
from kanosa.model.model import Model
from kanosa.model.tying import Context, Place
from kanosa.outputs import HTK_EXPORT, require_replaceable

COMMAND = "HVite -C config -H hmmdefs -w network -S features.scp -i heard.mlf dict hmmlist"

_OPENING, _OPENING_UNIT = "!PAUSE", "first_pause"
_PLACE_MARKS = {Place.INSIDE: "_I", Place.FIRST: "_B", Place.LAST: "_E", Place.ALONE: "_S"}

_Phone = tuple[int, Place]


def export(model: Model, folder: Path) -> None:
    """Write a model's macro file, HMM list, dictionary, network and configuration to a folder."""
    require(
        not any(folder.glob("*")) or (folder / "README").exists(),
        f"{folder}: holds other files; give a new folder",
    )
    if folder.is_dir():
        require_replaceable(folder / "README", HTK_EXPORT)
    exporter = _Exporter(model)
    folder.mkdir(parents=True, exist_ok=True)
    crossing = "T" if model.inventory.tying and model.inventory.tying.cross_word else "F"
    texts = {
        "README": [f"Exported by Kanosa. In this folder, run:\n{COMMAND}"],
        "config": [f"FORCECXTEXP = {crossing}", f"ALLOWXWRDEXP = {crossing}", "NONUMESCAPES = T"],
        "dict": list(exporter.dictionary()),
        "network": network_lines(_network(model), _token, weighted=True),
    }
    texts["hmmlist"] = [
        " ".join(dict.fromkeys((name, own.name))) for name, own in exporter.set.models.items()
    ]
    for name, lines in texts.items():
        write_lines(str(folder / name), lines, 7011)
    write_bytes(
        str(folder / "hmmdefs"), MacroWriter(exporter.set).file(exporter.set.physical), 7011
    )


def export_features(
    model: Model, recordings: Sequence[Recording], names: Sequence[str], folder: Path
) -> None:
    """Write the recordings' frames and their script. HCopy cannot make Kanosa's features."""
    emissions, period = (
        model.acoustic.emissions,
        round(model.acoustic.front_end.frame_seconds * 1e7),
    )
    for name, frames in zip(names, _frames(model, recordings), strict=True):
        data = ParameterData(ParameterKind("USER"), period, frames)
        if model.kind.method == "vq":
            symbols = nearest(frames, cast(Codebook, emissions).codewords)
            data = ParameterData(DISCRETE, period, 1 + symbols[:, None])
        (path := folder / "features" / f"{name}.htk").parent.mkdir(parents=True, exist_ok=True)
        write_bytes(str(path), packed(data), 6311)
    write_lines(str(folder / "features.scp"), (f'"features/{name}.htk"' for name in names), 6311)


def _frames(model: Model, recordings: Sequence[Recording]) -> Iterator[Floats]:
    is_one_word = model.kind.is_isolated_words
    for recording in recordings:
        frames = model.acoustic.transformed(
            Ragged.of([front_end_frames(model.acoustic.front_end, recording, is_one_word)])
        )
        yield frames.stretched_to(max(model.acoustic.transitions.sizes) * is_one_word)[0]


def _token(word: str) -> str:
    return written(word.replace(" ", "_"))


def _network(model: Model) -> SlfNetwork:
    """Return the word network, with the weight and penalty in its scores in place of -s and -p."""
    words, settings = model.inventory.words, model.search
    if model.ngram:
        names, links = bigram_network(model.ngram, START, END)
        first = names.index(START)
        links = [
            SlfLink(
                a, b, settings.lm_weight * p - settings.word_penalty * (names[b] not in (NULL, END))
            )
            for a, b, p in links
        ]
        names = [NULL if name in (START, END) else name for name in names]
    else:
        names, first = [NULL, NULL, *words], 0
        links = [
            link for node in range(2, len(names)) for link in (SlfLink(0, node), SlfLink(node, 1))
        ]
    # Across words, HVite loses pronunciations unless a null node follows each word.
    spoken = [node for node, name in enumerate(names) if name != NULL]
    after = {node: null for null, node in enumerate(spoken, len(names))}
    links = [SlfLink(after.get(source, source), target, weight) for source, target, weight in links]
    links += map(SlfLink, after, after.values(), strict=True)
    names += [NULL] * len(after)
    start, pause = len(names), len(names) + 1
    return SlfNetwork(
        [*names, NULL, _OPENING],
        [*links, SlfLink(start, first), SlfLink(start, pause), SlfLink(pause, first)],
    )


class _Exporter:
    """A model as an HTK model set. A phone gets a name for each place in a word.

    HTK's contexts know nothing of such places.
    """

    def __init__(self, model: Model) -> None:
        self._inventory = model.inventory
        transitions = model.acoustic.transitions
        emissions = model.acoustic.emissions
        is_plain = model.kind.method != "hybrid" and len(emissions.streams) == 1
        require(is_plain, "hybrids, and models of several streams, cannot be exported")
        if model.kind.method != "vq":
            emissions = emissions.as_gaussians()
            parts = (
                Ragged(own, emissions.offsets)
                for own in (emissions.weights, emissions.means, emissions.covariances)
            )
            densities = list(map(Density, *parts, strict=True))
            self.set = ModelSet(ParameterKind("USER"), [emissions.dimension])
        else:
            table = cast(Codebook, emissions).table
            densities = [Density(row, row[:0], row[:0]) for row in table.probabilities]
            self.set = ModelSet(DISCRETE, [1])
        self._states = [
            State([density], (1.0,), f"s{number}") for number, density in enumerate(densities)
        ]
        self._matrices = [
            TransitionMatrix(transitions.matrix(number), f"t{number}")
            for number in range(len(transitions.sizes))
        ]
        self._physical: dict[tuple[int, ...], HmmDefinition] = {}
        self._pauses = {
            self._inventory.numbers[units[0]]: weight
            for units, weight in self._inventory.lexicon[SILENCE]
        }
        self._names = [
            name if re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", name) else f"unit_{number}"
            for number, name in enumerate(self._inventory.units)
        ]
        self._edge = self._inventory.tying.edge if self._inventory.tying else 0

    def dictionary(self) -> Iterator[str]:
        """Yield the dictionary's lines, and add the models that they need to the set."""
        inventory, wanted = self._inventory, dict[str, tuple[_Phone, int, int]]()
        spellings = {
            (word, self._placed(units)): weight
            for word in inventory.words
            for units, weight in inventory.lexicon[word]
        }
        crossing = bool(inventory.tying and inventory.tying.cross_word)
        outside: list[_Phone | None] = [None, *[(self._edge, Place.ALONE)] * crossing]
        lasts, firsts = (
            [*outside, *(sorted({phones[end] for _, phones in spellings}) if crossing else ())]
            for end in (-1, 0)
        )
        for (word, phones), weight in spellings.items():
            names = []
            for at, phone in enumerate(phones):
                for left, right in product(
                    phones[at - 1 : at] if at else lasts, phones[at + 1 : at + 2] or firsts
                ):
                    name = self._name(phone)
                    if inventory.tying:
                        name = in_context(
                            left and self._name(left), name, right and self._name(right)
                        )
                    wanted[name] = phone, self._unit(left), self._unit(right)
                names.append(self._name(phone) if crossing else name)
            for pause, own in self._pauses.items():
                chance = max(math.exp(weight + own), 1e-6)
                yield f"{_token(word)} {chance:.6f} {' '.join(names)} {self._names[pause]}"
        wanted |= {
            self._names[pause]: ((pause, Place.ALONE), self._edge, self._edge)
            for pause in self._pauses
        }
        self._add(wanted)
        yield f"{_OPENING} [] {self._opening()}"

    def _placed(self, units: Sequence[str]) -> tuple[_Phone, ...]:
        numbers, last = self._inventory.numbers, len(units) - 1
        return tuple(
            (numbers[own], Place((at == 0) + 2 * (at == last))) for at, own in enumerate(units)
        )

    def _unit(self, phone: _Phone | None) -> int:
        return phone[0] if phone else self._edge

    def _name(self, phone: _Phone) -> str:
        marked = self._inventory.tying and phone[0] not in self._pauses
        return self._names[phone[0]] + (_PLACE_MARKS[phone[1]] if marked else "")

    def _add(self, wanted: dict[str, tuple[_Phone, int, int]]) -> None:
        units, places, lefts, rights = np.array(
            [(*phone, left, right) for phone, left, right in wanted.values()]
        ).T
        states = self._inventory.states(units, Context(lefts, rights, places))
        for name, own, matrix in zip(
            wanted, states, self._inventory.matrices[units].tolist(), strict=True
        ):
            model = HmmDefinition(
                name, [self._states[state] for state in own], self._matrices[matrix], ""
            )
            self.set.models[name] = self._physical.setdefault((matrix, *own.tolist()), model)

    def _opening(self) -> str:
        """Return a pause that cannot be skipped, as a word cannot be only a tee model."""
        longest = max(
            (self.set.models[self._names[pause]] for pause in self._pauses),
            key=lambda model: len(model.states),
        )
        if not longest.matrix.values[0, -1]:
            return longest.name
        matrix = longest.matrix.values.copy()
        matrix[0, -1] = 0
        matrix[0] /= matrix[0].sum()
        self.set.models[_OPENING_UNIT] = HmmDefinition(
            _OPENING_UNIT, longest.states, TransitionMatrix(matrix), ""
        )
        return _OPENING_UNIT
