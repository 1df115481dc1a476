"""One pass of embedded Baum-Welch training, of all models at once."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Ragged
from kanosa.emissions import Accumulator, Emissions
from kanosa.hmm import em
from kanosa.hmm.pruning import EXACT, Pruning
from kanosa.htk import adapting, transforms
from kanosa.htk.command import DATA, LABELS, MODEL_FILES, MODELS, Command, OptionTable
from kanosa.htk.errors import HtkError, check, note, numbered, warn
from kanosa.htk.labels import LabelFinder
from kanosa.htk.model_reading import load_models
from kanosa.htk.model_writing import save_models
from kanosa.htk.observations import ObservationLoader, logical_name
from kanosa.htk.single_model import UPDATING, update_of
from kanosa.htk.system import System
from kanosa.htk.text import file_name, renamed, write_lines, written
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import one_of
from kanosa.model.compiling import compile_networks
from kanosa.model.container import Contents, read_contents, write_contents
from kanosa.model.inventory import Inventory, Unit
from kanosa.workers import Workers, chunks

NUMBER, ARGUMENTS = 2300, "hmmList trainFiles..."
OPTIONS: OptionTable = {
    "c": ("f", "a beam for tied mixtures, which has no effect"),
    "m": ("i", "update only models with so many examples (3)"),
    "o": ("s", "the extension of new model files"),
    "p": ("i", "write HERn.acc and update nothing; with 0, update from such files"),
    "s": ("s", "write the states' occupancies to this file"),
    "t": ("fFF", "the beam; how much to widen it; and how far"),
    "K": ("sS", "with -u a, write transforms to this folder; and their extension"),
    **transforms.OPTIONS,
    **UPDATING,
    "u": ("s", "update only these of tmvw; or pm: means by MAP; or a: write transforms"),
    **DATA,
    **LABELS,
    **MODELS,
    **MODEL_FILES,
}

_FILES_A_TASK = 256


class _PassStatistics(NamedTuple):
    statistics: Accumulator
    examples: Counter[str]
    """How often each model occurred, by its physical name."""

    def __or__(self, other: _PassStatistics) -> _PassStatistics:
        return _PassStatistics(self.statistics + other.statistics, self.examples + other.examples)


def run(command: Command) -> None:
    """Accumulate statistics or merge them, and write new models, accumulators or transforms."""
    system = System(load_models(command), weighted=False)
    part, how = command.get("p"), update_of(command, also=("a", "pm", "mp"))
    files = command.files("training files")
    if how.flags == "a":
        check(part is None, 2319, "-u a cannot be used with -p")
        adapting.write_transforms(
            command,
            system,
            files,
            lambda own, some: _EmbeddedPass(command, system, own).over(some).statistics,
        )
        return
    total = _merged(system, files) if part == 0 else _EmbeddedPass(command, system).over(files)
    if part:
        _dump(system, total, renamed(f"HER{part}.acc", command.get("M"), None))
        return
    statistics, examples = total
    check(statistics.frames, 2321, "no file could be used, so the models are left as they were")
    if name := command.get("s"):
        occupancies = system.occupancies(statistics)
        rows = (
            f"{number:4d} {written(model, chr(34)):>14} {examples[model]:4d} "
            + "".join(f" {occupancies[state]:10f}" for state in unit.states)
            for number, (model, unit) in enumerate(system.units.items(), 1)
        )
        write_lines(name, rows, 2311)

    least = max(command.get("m", 3), 1)
    if "p" in how.flags:
        statistics = adapting.with_prior(command, system, statistics)
        least = command.config.get("MINEGS", 0)
    if rare := [model.name for model in system.models if examples[model.name] < least]:
        warn(
            2331,
            f"{len(rare)} models have under {least} examples, and are copied: "
            f"{' '.join(rare[:20])}",
        )
    system.update(
        statistics, how, [model for model in system.models if examples[model.name] >= least]
    )
    save_models(system.set, command)
    average = statistics.log_likelihood / statistics.frames
    command.trace(f"Reestimation complete - average log prob per frame = {average:e}")
    command.trace(f"     - total frames seen          = {statistics.frames:e}")


class _EmbeddedPass:
    def __init__(
        self, command: Command, system: System, emissions: Emissions | None = None
    ) -> None:
        self._command, self._system = command, system
        self._observations, self._labels_of = (
            ObservationLoader(command.config),
            LabelFinder(command),
        )
        self._tees = {model.name for model in system.models if model.matrix.values[0, -1]}
        # HTK prunes from the last frame to the first, so here time runs backwards.
        transitions, self._mirrored_ids = system.parameters.transitions.backwards()
        self._parameters = em.Parameters(transitions, emissions or system.parameters.emissions)
        self._units = {
            name: Unit(states[::-1], matrix) for name, (states, matrix) in system.units.items()
        }
        self._e_step = em.EStep(beams=[*map(Pruning, command.beams()), EXACT])

    def over(self, files: Sequence[str]) -> _PassStatistics:
        examples = Counter[str]()

        def accumulators() -> Iterator[Accumulator]:
            for accumulator, entries, transcripts in Workers().map(
                self._gather, chunks(files, _FILES_A_TASK)
            ):
                averages = (
                    accumulator.log_likelihoods / np.maximum(accumulator.lengths, 1)
                ).tolist()
                for entry, names, average in zip(entries, transcripts, averages, strict=True):
                    if average > -np.inf:
                        examples.update(names)
                        self._command.trace(f" {entry}: log prob per frame = {average:e}")
                    else:
                        warn(7324, f"{entry}: has too few frames for the states of its labels")
                yield accumulator

        statistics = self._parameters.total(accumulators())
        if statistics.unfit:
            note(f"Skipped {statistics.unfit} of {len(files)} files.")
        return _PassStatistics(statistics, examples)

    def _models_in(self, entry: str) -> list[str]:
        labels, models = self._labels_of(logical_name(entry)), self._system.set.models
        place = f"{labels.file}, line {labels.first_line}"
        try:
            names = [models[label.name].name for label in labels.read()[0]]
        except KeyError as error:
            raise HtkError(
                7321,
                f"{place}: {entry} has the label {error.args[0]}, which is not in the HMM list",
            ) from None
        check(names, 7325, f"{place}: {entry} has no labels")
        tees = [name in self._tees for name in names]
        check(
            not (tees[0] or tees[-1]),
            7332,
            f"{place}: a model that can be skipped is first or last; put sil there",
        )
        check(
            (True, True) not in pairwise(tees),
            7332,
            f"{place}: two models that can be skipped meet; remove one",
        )
        return names

    def _gather(
        self, entries: Sequence[str]
    ) -> tuple[Accumulator, list[str], list[tuple[str, ...]]]:
        """Return the files' statistics, and the files and their labels in the order of those.

        Files with the same labels share a graph, and are returned together.
        """
        system, observations = self._system, self._observations
        alike: dict[tuple[str, ...], list[tuple[str, Array]]] = {}
        for entry, data in zip(entries, observations.load(entries), strict=True):
            frames = system.frames(entry, data, observations, 2350)
            alike.setdefault(tuple(self._models_in(entry)), []).append((entry, frames))
        # As one long word, a transcript needs no nodes between its models.
        lexicon = {str(number): (Pronunciation(names[::-1]),) for number, names in enumerate(alike)}
        networks = [one_of([[word]]) for word in lexicon]
        inventory = Inventory(self._units, lexicon)
        graphs = compile_networks(networks, inventory, self._parameters.transitions).graphs
        sequences = (
            Ragged.of([frames[::-1].copy() for _, frames in own]) for own in alike.values()
        )
        accumulator = self._e_step.accumulate(
            self._parameters, list(map(em.Batch, graphs, sequences, strict=True))
        )
        return (
            replace(accumulator, transitions=accumulator.transitions[self._mirrored_ids]),
            [entry for own in alike.values() for entry, _ in own],
            [names for names, own in alike.items() for _ in own],
        )


def _fingerprint(system: System) -> str:
    """Return a hash of the models, since accumulators fit only those they were gathered with."""
    arrays = [own for state in system.states for d in state.streams for own in (d.weights, d.means)]
    return hashlib.sha1(
        b"".join(own.tobytes() for own in arrays) + repr(system.units).encode(errors="replace")
    ).hexdigest()


def _dump(system: System, gathered: _PassStatistics, name: str) -> None:
    about = {"models": _fingerprint(system), "examples": gathered.examples}
    with numbered(7111):
        write_contents(Path(name), Contents(about, vars(gathered.statistics)))


def _merged(system: System, files: Sequence[str]) -> _PassStatistics:
    total = None
    for name in files:
        try:
            about, arrays = read_contents(Path(file_name(name)))
            fits = about["models"] == _fingerprint(system)
            own = Accumulator(**arrays)
        except ValueError, KeyError, TypeError:
            raise HtkError(7150, f"{name}: is not a file that this HERest wrote with -p") from None
        check(fits, 7150, f"{name}: was gathered with other models; run HERest -p on these")
        gathered = _PassStatistics(own, Counter(about["examples"]))
        total = total | gathered if total else gathered
    assert total
    return total
