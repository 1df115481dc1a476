"""What HCompV, HInit, HRest and HQuant share: segments of data, and training one model on them."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from kanosa.arrays import Ragged
from kanosa.emissions import Accumulator
from kanosa.hmm.graph import Graph
from kanosa.htk.command import DATA, LABELS, MODELS, Command, OptionTable
from kanosa.htk.errors import check, note
from kanosa.htk.labels import LabelFinder
from kanosa.htk.model_set import HmmDefinition, ModelSet
from kanosa.htk.model_writing import save_models
from kanosa.htk.observations import ObservationLoader, logical_name
from kanosa.htk.parameter_files import ParameterData
from kanosa.htk.system import System, UpdateOptions
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import one_of
from kanosa.model.compiling import compile_networks
from kanosa.model.inventory import Inventory
from kanosa.workers import chunks

SEGMENTS: OptionTable = {"l": ("s", "use only the segments with this label"), **DATA, **LABELS}
UPDATING: OptionTable = {
    "u": ("s", "update only these of t(ransitions), m(eans), v(ariances), w(eights)"),
    "v": ("f", "the least variance, where there is no varFloor macro"),
    "w": ("f", "the least weight or discrete probability, in units of 1e-5"),
}
ITERATING: OptionTable = {
    "e": ("f", "stop when the average log likelihood changes by less (1e-4)"),
    "i": ("i", "or after so many iterations (20)"),
    "m": ("i", "the fewest segments to train on (3)"),
    **UPDATING,
    **SEGMENTS,
    **MODELS,
}


def update_of(
    command: Command, least_variance: float = 0.0, also: Collection[str] = ()
) -> UpdateOptions:
    """Read the options -u, -v and -w. `also` holds the tool's further values of -u."""
    flags, advice = command.get("u", "tmvw"), "".join(f", or {each}" for each in also)
    check(
        set(flags) <= set("tmvw") or flags in also,
        command.number + 20,
        f"-u {flags} is not supported; use the letters tmvw{advice}",
    )
    return UpdateOptions(flags, command.get("v", least_variance), command.get("w", 0.0))


def segments(
    command: Command, observations: ObservationLoader
) -> Iterator[tuple[str, ParameterData]]:
    """Yield the name and data of each remaining file, or of its parts with the label of -l."""
    wanted, labels_of = command.get("l"), LabelFinder(command)
    for entries in chunks(command.files("training files")):
        for entry, data in zip(entries, observations.load(entries), strict=True):
            if wanted is None:
                yield entry, data
                continue
            for name, start, end, *_ in labels_of(logical_name(entry)).read()[0]:
                if name == wanted:
                    check(
                        start is not None and end is not None,
                        6550,
                        f"{entry}: -l needs labels with times",
                    )
                    first, last = int((start or 0) / data.period), int((end or 0) / data.period)
                    yield entry, data._replace(values=data.values[first : last + 1])


class SingleModelTrainer:
    """One model, and the segments that train it: isolated-unit training.

    If `rejecting`, segments with fewer frames than the model has states are left out.
    """

    def __init__(
        self, command: Command, models: ModelSet, model: HmmDefinition, rejecting: bool = True
    ) -> None:
        self._command, self._set, self.model = command, models, model
        system, observations = self.system(), ObservationLoader(command.config)
        found = [
            system.frames(*each, observations, command.number + 50)
            for each in segments(command, observations)
        ]
        usable = [
            frames for frames in found if len(frames) >= (len(model.states) if rejecting else 1)
        ]
        if len(usable) < len(found):
            note(
                f"Left out {len(found) - len(usable)} of {len(found)} segments, "
                "which have fewer frames than states."
            )
        least = max(command.get("m", 3), 1)
        lack = (
            f"{model.name} has {len(usable)} segments and needs {least}; "
            "give more files, check -l, or lower -m"
        )
        check(len(usable) >= least, command.number + 21, lack)
        self.sequences = Ragged.of(usable)

    def system(self) -> System:
        """Return the model's present parameters, in float64."""
        return System(self._set, [self.model], np.float64, self._command.tool != "HRest")

    def graph(self, system: System) -> Graph:
        """Return the graph of one pass through the model."""
        inventory = Inventory(system.units, {"it": (Pronunciation((self.model.name,)),)})
        return compile_networks(
            [one_of([["it"]])], inventory, system.parameters.transitions
        ).graphs[0]

    def iterate(
        self, gather: Callable[[System], Accumulator], how: UpdateOptions, updates_last: bool
    ) -> None:
        """Re-estimate from `gather`'s statistics until the likelihood settles, as -e and -i say.

        `updates_last` says whether the iteration that finds no more change still updates.
        """
        command, before = self._command, -np.inf
        for iteration in range(1, command.get("i", 20) + 1):
            statistics = gather(system := self.system())
            used = len(self.sequences) - statistics.unfit
            check(
                used,
                command.number + 26,
                f"no path through {self.model.name} fits any segment; are they too short?",
            )
            average = np.float32(statistics.log_likelihood / used)
            command.trace(
                f"Iteration {iteration}: average log likelihood {average:.5f} of {used} segments"
            )
            settled, before = abs(average - before) < command.get("e", 1e-4), float(average)
            if updates_last or not settled:
                system.update(statistics, how, [self.model])
            if settled:
                break
        if np.isfinite(before) and statistics.unfit:
            note(f"Left out {statistics.unfit} segments that no path through the model fits.")


def save_single(command: Command, models: ModelSet, model: HmmDefinition) -> None:
    """Write the models, with this one under the name of -o if that is given."""
    renames = {}
    if name := command.get("o"):
        model.name = name
        renames = {} if model.file in command.all("H") else {model.file: name}
    save_models(models, command, renames)
