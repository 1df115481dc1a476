"""Print random sentences that a word network allows."""

import math
import random

from kanosa.htk.command import Command, OptionTable
from kanosa.htk.dictionaries import read_dictionary
from kanosa.htk.errors import check
from kanosa.htk.networks import NULL, read_network

NUMBER, ARGUMENTS = 3400, "network dictionary"
OPTIONS: OptionTable = {
    "n": ("i", "how many (100)"),
    "l": ("", "number them"),
    "s": ("", "print the network's entropy and perplexity, as they show it"),
    "q": ("", "print no sentences"),
}

_MOST_STEPS = 100_000


def run(command: Command) -> None:
    """Walk the network at random by its weights, and print each walk's words."""
    name = command.argument("a network")
    network, dictionary = read_network(name), read_dictionary(command.argument("a dictionary"))
    command.finish()
    missing = sorted(set(network.words) - {NULL, *dictionary})
    check(
        not missing,
        8251,
        f"{name}: has words that the dictionary lacks; add {' '.join(missing[:20])}",
    )
    (start, end), leaving = network.ends, network.leaving()
    lengths, bits = [], 0.0
    for number in range(1, command.get("n", 100) + 1):
        path = [start]
        while path[-1] != end:
            check(len(path) < _MOST_STEPS, 3420, f"{name}: a path through it hardly ever ends")
            links = leaving[path[-1]]
            top = max(link.weight for link in links)
            chances = [math.exp(link.weight - top) for link in links]
            (chosen,) = random.choices(range(len(links)), chances)
            bits -= math.log2(chances[chosen] / sum(chances))
            path.append(links[chosen].target)
        words = [network.words[node] for node in path if network.words[node] != NULL]
        lengths.append(len(words))
        if not command.has("q"):
            print(f"{number}. " * command.has("l") + "".join(f"{word} " for word in words))
    if command.has("s") and any(lengths):
        nulls, entropy = network.words.count(NULL), bits / sum(lengths)
        print(
            f"Number of Nodes = {len(network.words)} [{nulls} null], Vocab Size = {len(dictionary)}"
        )
        print(f"Entropy = {entropy:f},  Perplexity = {2**entropy:f}")
        average = sum(lengths) / len(lengths)
        print(
            f"{len(lengths)} Sentences: average len = {average:.1f}, "
            f"min={min(lengths)}, max={max(lengths)}"
        )
