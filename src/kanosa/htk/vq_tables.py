"""HTK's files of codebooks, one for each stream."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions.quantisers import VectorQuantiser
from kanosa.htk.errors import HtkError, check
from kanosa.htk.kinds import ParameterKind
from kanosa.htk.text import read_text, write_lines

_DIAGONAL, _FULL, _EUCLIDEAN = 1, 2, 5


class VqTable(NamedTuple):
    """A codebook for each stream. When called, it gives (frames, streams) symbols from 1."""

    magic: int
    quantisers: Sequence[VectorQuantiser]
    """Their own symbols count from 0, where HTK's count from 1."""

    def __call__(self, kind: ParameterKind, frames: Floats) -> Integers:
        widths = [each.means.shape[1] for each in self.quantisers]
        size = f"the codebook is for {sum(widths)} values a frame, and {kind} has {frames.shape[1]}"
        check(sum(widths) == frames.shape[1], 6373, size)
        streams = zip(self.quantisers, kind.stream_columns(widths), strict=True)
        return 1 + np.column_stack([quantise(frames[:, columns]) for quantise, columns in streams])


def read_vq_table(name: str) -> VqTable:
    """Read a file of codebooks as HQuant writes it."""
    words = iter(read_text(name, 6110).split())

    def take(count: int) -> Floats:
        return np.array(list(islice(words, count)), float).reshape(count)

    try:
        magic, is_tree, metric, count, streams = take(5).astype(int).tolist()
        widths = take(streams).astype(int).tolist()
        nodes: list[dict[int, tuple[int, int, int, Floats, Floats]]] = [{} for _ in widths]
        for _ in range(count):
            stream, symbol, node, left, right = take(5).astype(int).tolist()
            width = widths[stream - 1]
            size = {_DIAGONAL: width, _FULL: width * (width + 1) // 2, _EUCLIDEAN: 0}[metric]
            nodes[stream - 1][node] = symbol, left, right, take(width), take(size)
        return VqTable(magic, [_quantiser(own, bool(is_tree), metric) for own in nodes])
    except ValueError, LookupError:
        raise HtkError(
            6150, f"{name}: is no codebook, or is cut short; make it with HQuant"
        ) from None


def _quantiser(
    nodes: dict[int, tuple[int, int, int, Floats, Floats]], is_tree: bool, metric: int
) -> VectorQuantiser:
    order, children = list(nodes), None
    if is_tree:
        order = order[:1]
        for node in islice(order, len(nodes)):  # It grows meanwhile.
            order += [child for child in nodes[node][1:3] if child]
        places = {0: 0} | {node: place for place, node in enumerate(order)}
        children = np.array([[places[child] for child in nodes[node][1:3]] for node in order])
    symbols, _, _, means, inverses = map(
        np.array, zip(*(nodes[node] for node in order), strict=True)
    )
    if metric == _FULL:
        inverses = np.array([symmetric(triangle, means.shape[1]) for triangle in inverses])
    return VectorQuantiser(means, None if metric == _EUCLIDEAN else inverses, children, symbols - 1)


def symmetric(triangle: Floats, size: int) -> Floats:
    """Return the symmetric matrix with this upper triangle, which is given row by row."""
    matrix, (rows, columns) = np.empty((size, size)), np.triu_indices(size)
    matrix[rows, columns] = matrix[columns, rows] = triangle
    return matrix


def write_vq_table(name: str, table: VqTable) -> None:
    """Write a file of codebooks as HQuant does."""
    write_lines(name, _lines(table), 6111)


def _lines(table: VqTable) -> Iterator[str]:
    first, widths = table.quantisers[0], [each.means.shape[1] for each in table.quantisers]
    metric = _EUCLIDEAN if first.precisions is None else first.precisions.ndim - 1
    count = sum(len(each.means) for each in table.quantisers)
    head = table.magic, int(first.children is not None), metric, count, len(widths), *widths
    yield " ".join(map(str, head)) + " "
    for stream, (means, precisions, children, symbols) in enumerate(table.quantisers, 1):
        for node, mean in enumerate(means):
            left, right = 0, (node + 2) * (node + 1 < len(means))
            if children is not None:
                left, right = children[node] + (children[node] > 0)
            yield f"{stream} {max(symbols[node] + 1, 0)} {node + 1} {left} {right}"
            own: Floats = np.empty(0) if precisions is None else np.atleast_2d(precisions[node])
            for row in [mean, *(row[index:] for index, row in enumerate(own))]:
                yield "".join(f" {value:e}" for value in row)
            yield ""
