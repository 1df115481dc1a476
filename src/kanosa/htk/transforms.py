"""Speakers' transforms, and the base classes of Gaussians that they are for."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from kanosa.arrays import Array, Floats, Integers, offsets_of
from kanosa.emissions import Gaussians, Scorer
from kanosa.emissions.transforms import applied
from kanosa.htk.command import Command, OptionTable
from kanosa.htk.errors import HtkError, check
from kanosa.htk.item_lists import item_list, numbers_in
from kanosa.htk.scanner import Scanner
from kanosa.htk.system import System
from kanosa.htk.text import base_name, file_name, pattern, read_bytes, read_text

KINDS = ("MLLRMEAN", "CMLLR")
OPTIONS: OptionTable = {
    "J": ("sS", "look for transforms and base classes in this folder; and their extension"),
    "h": ("s", "the mask whose % signs pick the speaker from a file's name (*.%%%)"),
}

_CLASS = re.compile(r"<CLASS>\s*\d+\s*\{([^{}]*)\}", re.IGNORECASE)
_COMPONENTS = re.compile(
    r"(.*?\.\s*mix)\s*(?:\[([-\d,\s]+)\])?\s*(?:,|$)", re.IGNORECASE | re.DOTALL
)


class SpeakerTransform(NamedTuple):
    """One speaker's MLLR or CMLLR matrices, each (size, 1 + size) with its bias first."""

    kind: str
    base_class: str
    blocks: Sequence[int]
    matrices: Sequence[Floats]
    chosen: Sequence[int]
    """For each class, the number of its matrix from 1, or 0 for none."""

    def lines(self, name: str, bias: bool) -> Iterator[str]:
        """Yield the lines of its ~a macro, with the biases if `bias`."""

        def row(values: Floats) -> str:
            return "".join(f" {value:e}" for value in values)

        yield from (f'~a "{name}"', "<ADAPTKIND>BASE", f'<BASECLASS>~b "{self.base_class}"')
        yield from ("<XFORMSET>", f"<XFORMKIND>{self.kind}", f"<NUMXFORMS> {len(self.matrices)}")
        for number, matrix in enumerate(self.matrices, 1):
            yield from (f"<LINXFORM> {number}", f"<VECSIZE> {len(matrix)}")
            if bias:
                yield from ("<OFFSET>", f"<BIAS> {len(matrix)}", row(matrix[:, 0]))
            if self.kind == "CMLLR":
                yield f"<LOGDET> {2 * np.linalg.slogdet(matrix[:, 1:]).logabsdet:e}"
            yield f"<BLOCKINFO> {len(self.blocks)} {' '.join(map(str, self.blocks))}"
            for block, (first, size) in enumerate(
                zip(offsets_of(self.blocks), self.blocks, strict=False), 1
            ):
                yield from (f"<BLOCK> {block}", f"<XFORM> {size} {size}")
                yield from map(row, matrix[first : first + size, first + 1 : first + size + 1])
        yield "<XFORMWGTSET>"
        yield from (f"<CLASSXFORM> {n} {own}" for n, own in enumerate(self.chosen, 1))


def read_transform(file: str, size: int) -> SpeakerTransform:
    """Read a text file of transforms for vectors of this size. Its `blocks` are left empty."""
    # The scanner knows no bare words, so the header's three are taken first.
    content = read_bytes(file, 7010)
    header = re.search(rb'~b\s*"([^"]+)"\s*<XFORMSET>\s*<XFORMKIND>\s*(\w+)', content)
    if not header or header[2].decode() not in KINDS or b"PARENT" in content:
        raise HtkError(
            7050,
            f"{file}: only {' and '.join(KINDS)} transforms in text, with no parent, are supported",
        )
    scanner = Scanner(file, b"\n" * content.count(b"\n", 0, header.end()) + content[header.end() :])
    biases, blocks, chosen = list[Floats](), list[list[Floats]](), []
    scanner.advance()
    while keyword := scanner.keyword:
        if keyword == "LINXFORM":
            biases.append(np.zeros(size))
            blocks.append([])
        if keyword in ("NUMXFORMS", "LINXFORM", "VECSIZE", "LOGDET", "BLOCK"):
            scanner.floats(1)
        elif keyword == "BLOCKINFO":
            scanner.floats(scanner.integer())
        elif keyword == "BIAS" and biases:
            biases[-1] = np.array(scanner.floats(scanner.integer()))
        elif keyword == "XFORM" and blocks:
            shape = scanner.integer(), scanner.integer()
            blocks[-1].append(np.reshape(scanner.floats(shape[0] * shape[1]), shape))
        elif keyword == "CLASSXFORM":
            chosen.append(int(scanner.floats(2)[1]))
        elif keyword not in ("OFFSET", "XFORMWGTSET"):
            raise scanner.fault(f"<{keyword}> is out of place, or is not supported")
        scanner.advance()
    fits = all(
        bias.shape == (size,) and np.sum([b.shape for b in own], axis=0).tolist() == [size, size]
        for bias, own in zip(biases, blocks, strict=True)
    )
    check(
        fits and set(chosen) <= set(range(len(biases) + 1)),
        7050,
        f"{file}: does not fit the models",
    )
    matrices = [
        np.column_stack((b, block_diag(*own))) for b, own in zip(biases, blocks, strict=True)
    ]
    return SpeakerTransform(
        header[2].decode(), header[1].decode(errors="replace"), (), matrices, chosen
    )


def gaussians_of(system: System) -> Gaussians:
    """Return a system's emissions, which must be diagonal Gaussians in one stream."""
    emissions = system.parameters.emissions
    if "mllr" not in emissions.adaptation_methods:
        raise HtkError(7399, "adaptation needs diagonal Gaussians in one stream")
    return emissions.as_gaussians()


def find(command: Command, name: str) -> str:
    """Return the path of a file in the first folder of -J that has it, or else in this one."""
    paths = [f"{file_name(folder)}/{name}" for folder, *_ in command.uses("J")] + [name]
    found = next((path for path in paths if Path(path).is_file()), None)
    if not found:
        raise HtkError(7035, f"{name}: is in no folder that -J names")
    return found


def base_classes(command: Command, system: System, name: str) -> Array:
    """Read a file of base classes, as a (classes, gaussians) table of which belong to which."""
    emissions, file = gaussians_of(system), find(command, name)
    numbers = {state: number for number, state in enumerate(system.states)}
    lists = _CLASS.findall(read_text(file, 7010))
    check(
        lists, 7050, f"{file}: has no <CLASS> with an item list; regression trees are not supported"
    )
    classes = np.zeros((len(lists), len(emissions.means)), bool)
    for own, text in zip(classes, lists, strict=True):
        check(not _COMPONENTS.sub("", text).strip(), 7230, f"{file}: each item must end in .mix[…]")
        for states, components in _COMPONENTS.findall(text):
            for model, state, _ in item_list(states, system.set).items:
                number = numbers[model.states[state]]
                within = numbers_in(components or "1-32767", 1, int(emissions.sizes[number]))
                own[emissions.offsets[number] + np.array(within, int)] = True
    check((classes.sum(axis=0) == 1).all(), 7399, f"{file}: must put every Gaussian in one class")
    return classes


def speaker_of(command: Command, name: str) -> str:
    """Return the speaker in a file's name: the characters that the % signs of -h match."""
    mask = command.get("h", "*.%%%")
    if not (found := pattern(mask).fullmatch(file_name(name))):
        raise HtkError(
            7399, f"{name}: does not match the speaker mask {mask}; give another with -h"
        )
    return base_name("".join(found.groups()))


class _CmllrScorer(NamedTuple):
    emissions: Gaussians
    transform: Floats
    log_determinant: float

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        return (
            self.emissions.log_scores(applied(self.transform, frames), states)
            + self.log_determinant
        )


class Adapter:
    """When called with a file's name, it returns the emissions adapted to that file's speaker."""

    def __init__(self, command: Command, system: System) -> None:
        self._command, self._emissions = command, gaussians_of(system)
        self._classes = cache(lambda name: base_classes(command, system, name))
        self._of_speaker = cache(self._read)

    def __call__(self, name: str) -> Scorer:
        return self._of_speaker(speaker_of(self._command, name))

    def _read(self, speaker: str) -> Scorer:
        extensions = [values[1] for values in self._command.uses("J") if len(values) > 1]
        file = find(self._command, ".".join([speaker, *extensions[-1:]]))
        emissions = self._emissions
        kind, base_class, _, matrices, chosen = read_transform(file, emissions.dimension)
        classes = self._classes(base_class)
        check(
            len(chosen) == len(classes), 7050, f"{file}: does not fit the classes of {base_class}"
        )
        if kind == "CMLLR" and any(chosen):
            check(len(set(chosen)) == 1, 7399, f"{file}: CMLLR is supported with one class only")
            matrix = matrices[chosen[0] - 1]
            return _CmllrScorer(
                emissions, matrix, float(np.linalg.slogdet(matrix[:, 1:]).logabsdet)
            )
        means = emissions.means.copy()
        for own, number in zip(classes, chosen, strict=True):
            if number:
                means[own] = applied(matrices[number - 1], means[own])
        return emissions.replace(means=means)
