"""HTK's standard lattice format (SLF), for networks to recognise with and lattices of results."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kanosa.htk.command import Command
from kanosa.htk.errors import HtkError, check
from kanosa.htk.text import STRING, lines_of, unquoted, write_lines
from kanosa.language.network import WordNetwork
from kanosa.language.ngram import NGram

NULL = "!NULL"
NEVER = -1e10

_FIELD = re.compile(rf"(\w+)=({STRING}|\S*)")
_SHORT = {"NODES": "N", "LINKS": "L", "WORD": "W", "START": "S", "END": "E", "language": "l"}


class SlfLink(NamedTuple):
    """A link between two nodes, whose weight is a language model's log probability."""

    source: int
    target: int
    weight: float = 0.0


class SlfNetwork(NamedTuple):
    """A word network with its words on the nodes. One node has no link in, and one none out."""

    words: Sequence[str]
    links: Sequence[SlfLink]

    @property
    def ends(self) -> tuple[int, int]:
        """The start node and the end node. It is an error if there is not just one of each."""
        nodes = set(range(len(self.words)))
        starts, ends = (nodes - {link[side] for link in self.links} for side in (1, 0))
        counts = f"has {len(starts)} nodes with no link in and {len(ends)} with none out"
        check(len(starts) == len(ends) == 1, 8232, f"{counts}; it must have one of each")
        return starts.pop(), ends.pop()

    def leaving(self) -> dict[int, list[SlfLink]]:
        """Return the links out of each node."""
        links = defaultdict(list)
        for link in self.links:
            links[link.source].append(link)
        return links


def read_network(name: str) -> SlfNetwork:
    """Read an SLF file. Words on links get nodes of their own, and weights become natural logs."""
    header: dict[str, str] = {}
    words: dict[int, str] = {}
    links: list[tuple[SlfLink, str]] = []
    for place, line in lines_of(name, 8210):
        row = {_SHORT.get(key, key): value for key, value in _FIELD.findall(line) if line[0] != "#"}
        try:
            word = unquoted(row.get("W") or NULL, place)
            if "I" in row:
                check("L" not in row, 8250, f"{place}: sub-lattices are not supported; expand them")
                words[int(row["I"])] = word
            elif "J" in row:
                weight = float(row.get("l", 0))
                check(weight < math.inf, 8250, f"{place}: l must be a logarithm")
                links.append((SlfLink(int(row["S"]), int(row["E"]), weight), word))
            else:
                check(
                    row or line[0] == "#",
                    8250,
                    f"{place}: is not a line of a network; run HParse on a grammar first",
                )
                header |= row
        except HtkError:
            raise
        except ValueError, KeyError:
            raise HtkError(
                8250, f"{place}: needs numbers after I=, or after J=, S= and E="
            ) from None

    sizes = f"has {len(words)} nodes and {len(links)} links, where N= and L= give other numbers"
    check(
        (header.get("N"), header.get("L")) == (str(len(words)), str(len(links))),
        8250,
        f"{name}: {sizes}",
    )
    numbers = {*words, *(node for link, _ in links for node in link[:2])}
    check(
        numbers == set(range(len(words))),
        8251,
        f"{name}: its nodes must be numbered from 0 without gaps",
    )
    base = header.get("base", "e")
    check(
        base in ("e", "10", "10.0") or base.startswith("2.718"),
        8250,
        f"{name}: base={base} is not supported",
    )
    scale = math.log(10) if base.startswith("10") else 1.0
    names, plain = [words[node] for node in range(len(words))], []
    for (source, target, weight), word in links:
        if word != NULL:
            plain.append(SlfLink(len(names), target))
            target = len(names)
            names.append(word)
        plain.append(SlfLink(source, target, scale * weight))
    try:
        _ = (network := SlfNetwork(names, plain)).ends
    except HtkError as error:
        raise HtkError(error.number, f"{name}: {error}") from None
    return network


def write_network(name: str, network: SlfNetwork, command: Command, weighted: bool = True) -> None:
    """Write an SLF file, with the links' weights if `weighted`."""
    write_lines(name, network_lines(network, command.written, weighted), 8211)


def network_lines(
    network: SlfNetwork, written: Callable[[str], str], weighted: bool
) -> Iterator[str]:
    """Yield the lines of an SLF file. `written` quotes and escapes each word."""
    yield from ("VERSION=1.0", f"N={len(network.words):<4} L={len(network.links):<5}")
    yield from (f"I={node:<4} W={written(word):<19} " for node, word in enumerate(network.words))
    for index, (source, target, weight) in enumerate(
        sorted(network.links, key=lambda link: link[1::-1])
    ):
        yield f"J={index:<5} S={source:<4} E={target:<4} " + f"l={weight:<8.2f} " * weighted


def with_words_on_nodes(network: WordNetwork) -> SlfNetwork:
    """Convert a grammar that has no weights. Whatever may follow a word is equally likely."""
    leaving: dict[int, list[int]] = defaultdict(list)
    for index, arc in enumerate(network.arcs):
        leaving[arc.source].append(index)
    spoken = [index for index, arc in enumerate(network.arcs) if isinstance(arc.word, str)]
    nodes = {index: node for node, index in enumerate(spoken, 2)}

    def following(start: int) -> frozenset[int]:
        reached, waiting, found = {start}, [start], set[int]()
        while waiting:
            node = waiting.pop()
            found.update(
                [1] * (node in network.finals), (nodes[i] for i in leaving[node] if i in nodes)
            )
            onward = {network.arcs[i].target for i in leaving[node] if i not in nodes} - reached
            reached |= onward
            waiting += onward
        return frozenset(found)

    after = {node: following(node) for node in {0, *(network.arcs[i].target for i in spoken)}}
    sharing = defaultdict(list, {after[0]: [0]})
    for index in spoken:
        sharing[after[network.arcs[index].target]].append(nodes[index])
    words, links = (
        [NULL, NULL, *(str(network.arcs[index].word) for index in spoken)],
        list[SlfLink](),
    )
    for targets, sources in sharing.items():
        if len(sources) > 1 and len(targets) > 1:
            links += (SlfLink(source, len(words)) for source in sources)
            sources = [len(words)]
            words.append(NULL)
        links += _all_pairs(sources, targets, math.log(1 / len(targets)))
    return SlfNetwork(words, links)


def _all_pairs(sources: Iterable[int], targets: Iterable[int], weight: float) -> list[SlfLink]:
    return [SlfLink(source, target, weight) for source in sources for target in targets]


def bigram_network(ngram: NGram, first: str, last: str) -> SlfNetwork:
    """Return a back-off bigram's network from `first` to `last`. Words back off to node 0."""
    words, singles = [NULL, *ngram.words], ngram.orders[0]
    links = [
        SlfLink(0, n, p)
        for n, p in enumerate(singles.log_probabilities.tolist(), 1)
        if words[n] != first
    ]
    links += [
        SlfLink(n, 0, p) for n, p in enumerate(singles.backoffs.tolist(), 1) if words[n] != last
    ]
    for pairs in ngram.orders[1:2]:
        rows = zip((pairs.grams + 1).tolist(), pairs.log_probabilities.tolist(), strict=True)
        links += [SlfLink(a, b, p) for (a, b), p in rows if words[a] != last and words[b] != first]
    return SlfNetwork(words, links)
