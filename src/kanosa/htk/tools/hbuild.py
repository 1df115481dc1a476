"""Make a word network from a word list: a loop, or a bigram."""

import math
from collections.abc import Collection
from pathlib import Path

from kanosa.htk.command import Command, OptionTable
from kanosa.htk.dictionaries import read_list
from kanosa.htk.errors import HtkError, check, numbered
from kanosa.htk.networks import NEVER, NULL, SlfLink, SlfNetwork, bigram_network, write_network
from kanosa.htk.text import fields, file_name, read_text, unescaped, unquoted
from kanosa.language.arpa import read_arpa

NUMBER, ARGUMENTS = 3000, "wordList network"
OPTIONS: OptionTable = {
    "n": ("s", "from this back-off bigram"),
    "m": ("s", "from this matrix bigram"),
    "s": ("ss", "the bigram's first and last word (!ENTER !EXIT)"),
    "t": ("ss", "put these words round the loop"),
    "u": ("s", "the bigram's unknown word (!NULL)"),
    "z": ("", "leave the unknown word out"),
}


def run(command: Command) -> None:
    """Write the network of the bigram of -n or -m, or else a loop of the listed words."""
    listed = list(read_list(command.argument("a word list"), 8010))
    target = command.argument("the network to write")
    command.finish()
    check(listed, 3030, "the word list is empty")
    check(not (command.has("n") and command.has("m")), 3019, "give -n or -m, not both")
    if name := command.get("n") or command.get("m"):
        first, last = (command.uses("s") or [["!ENTER", "!EXIT"]])[-1]
        if command.has("n"):
            with numbered(8150):
                words, links = bigram_network(read_arpa(Path(file_name(name))), first, last)
            network = SlfNetwork(list(map(unescaped, words)), links)
        else:
            network = _matrix_network(name)
        check(
            {first, last} <= set(network.words),
            3030,
            f"{name}: lacks {first} or {last}; name its own with -s",
        )
        unknown = command.get("u", NULL)
        network = _without(network, {unknown} - {NULL}) if command.has("z") else network
        missing = sorted(set(network.words) - {*listed, NULL, unknown})
        check(
            not missing,
            3031,
            f"{name}: has words that the word list lacks; add {' '.join(missing[:20])}",
        )
    else:
        network = _loop(listed, *(command.uses("t") or [[NULL, NULL]])[-1])
    write_network(target, network, command)


def _loop(words: list[str], first: str, last: str) -> SlfNetwork:
    back, nodes = len(words) + 2, range(2, len(words) + 2)
    links = [
        SlfLink(0, 1),
        SlfLink(back, 1),
        SlfLink(back, back + 1),
        *(SlfLink(node, back) for node in nodes),
    ]
    links += (SlfLink(1, node, -math.log(len(words))) for node in nodes)
    return SlfNetwork([first, NULL, *words, NULL, last], links)


def _matrix_network(name: str) -> SlfNetwork:
    """Read a matrix bigram: each row is a word and probabilities, where p*n is n of them."""
    rows: list[tuple[str, list[float]]] = []
    for number, line in enumerate(read_text(name, 8110).split("\n"), 1):
        cells = fields(line)
        if cells and not line[0].isspace():
            rows.append((unquoted(cells.pop(0), f"{name}, line {number}"), []))
        try:
            for value, _, times in (cell.partition("*") for cell in cells):
                rows[-1][1].extend([float(value)] * min(int(times or 1), 100_000))
        except ValueError, IndexError:
            raise HtkError(
                8150, f"{name}, line {number}: should be a word and probabilities; for ARPA use -n"
            ) from None
    check(
        all(len(row) == len(rows) for _, row in rows),
        8150,
        f"{name}: each row needs {len(rows)} probabilities",
    )
    links = [
        SlfLink(source, target, math.log(row[target]) if row[target] > 0 else NEVER)
        for source, (_, row) in enumerate(rows[:-1])
        for target in range(1, len(rows) - (source == 0))
    ]
    return SlfNetwork([word for word, _ in rows], links)


def _without(network: SlfNetwork, words: Collection[str]) -> SlfNetwork:
    kept = [node for node, word in enumerate(network.words) if word not in words]
    numbers = {node: number for number, node in enumerate(kept)}
    links = [
        SlfLink(numbers[a], numbers[b], weight)
        for a, b, weight in network.links
        if a in numbers and b in numbers
    ]
    return SlfNetwork([network.words[node] for node in kept], links)
