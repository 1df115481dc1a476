"""Count labels, and estimate a bigram from them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from kanosa.htk.command import Command, OptionTable
from kanosa.htk.dictionaries import read_list
from kanosa.htk.errors import note
from kanosa.htk.labels import LabelFinder, transcriptions_in
from kanosa.htk.text import encoded, write_lines

NUMBER, ARGUMENTS = 1300, "labelList labelFiles..."
OPTIONS: OptionTable = {
    "b": ("s", "write a bigram to this file"),
    "o": ("", "as a back-off bigram in ARPA's format, not as a matrix"),
    "f": ("f", "the matrix's least probability (0)"),
    "t": ("i", "back off from pairs seen no more often than this (0)"),
    "u": ("f", "the least count of a word (1)"),
    "s": ("ss", "the first and the last word (!ENTER !EXIT)"),
    "c": ("i", "print the labels seen no more often than this"),
    "l": ("s", "list the labels that occur, in this file"),
    "h": ("i", "the size of a hash table, which has no effect"),
    "G": ("s", "the format of label files: HTK"),
    "I": ("s", "load this master label file"),
    "X": ("s", "the extension of label files"),
}


def run(command: Command) -> None:
    """Count the labels and their pairs, and write the counts, list or bigram that is asked for."""
    listed = read_list(command.argument("a list of labels"), 1310)
    first, last = (command.uses("s") or [["!ENTER", "!EXIT"]])[-1]
    words = [first, *sorted(listed.keys() - {first, last}, key=encoded), last]
    counts, pairs, known = Counter[str](), Counter[tuple[str, str]](), set(words)
    for entry in transcriptions_in(command.files("label files"), LabelFinder(command)):
        names = [label.name for label in entry.read()[0]]
        names = [first] * (names[:1] != [first]) + names + [last] * (names[-1:] != [last])
        counts.update(names)
        pairs.update(pair for pair in pairwise(names) if known.issuperset(pair))
    if unknown := sorted(counts.keys() - known):
        note(f"Passed over {len(unknown)} labels that the list lacks: {' '.join(unknown[:20])}")

    if command.has("c"):
        physical = Counter[str]()
        for word, own in listed.items():
            physical[own] += counts[word]
        print(f"\nLogical Model Counts:\n{'Label':>12} {'LCount':>8} {'PCount':>8}")
        for word in sorted(words, key=counts.__getitem__):
            if counts[word] <= command.get("c"):
                print(f"{word:>12} {counts[word]:8} {physical[listed.get(word, '')]:8}")
        print()
    if name := command.get("l"):
        write_lines(name, (command.written(word) for word in words if counts[word]), 1311)
    if name := command.get("b"):
        write_lines(
            name,
            (_backing_off if command.has("o") else _matrix)(command, words, counts, pairs),
            1311,
        )


def _backing_off(
    command: Command, words: Sequence[str], counts: Counter[str], pairs: Counter[tuple[str, str]]
) -> Iterator[str]:
    floored = {word: max(counts[word], command.get("u", 1.0)) for word in words[1:]}
    total, discount = sum(floored.values()), command.config.get("DISCOUNT", 0.5)
    ranks = {word: rank for rank, word in enumerate(words)}
    followers = {word: dict[str, float]() for word in words}
    for before, word in sorted(pairs, key=lambda pair: ranks[pair[1]]):
        if pairs[before, word] > command.get("t", 0) and word in floored and before != words[-1]:
            followers[before][word] = (pairs[before, word] - discount) / counts[before]

    yield from (
        "\\data\\",
        f"ngram 1={len(words)}",
        f"ngram 2={sum(map(len, followers.values()))}",
        "",
        "\\1-grams:",
    )
    for word, own in followers.items():
        line = f"{_log(floored.get(word, 0) / total)}\t{command.written(word)}"
        unseen = 1 - sum(floored[other] for other in own) / total
        backoff = _log((1 - sum(own.values())) / unseen if unseen > 1e-9 else 0)
        yield f"{line}\t{backoff}" if counts[word] and word != words[-1] else line
    yield "\n\\2-grams:"
    for before, own in followers.items():
        yield from (
            f"{_log(share)}\t{command.written(before)} {command.written(word)}"
            for word, share in own.items()
        )
    yield "\n\\end\\"


def _log(probability: float) -> str:
    return f"{math.log10(probability):+.4f}" if probability > 0 else "-99.999"


def _matrix(
    command: Command, words: Sequence[str], _: Counter[str], pairs: Counter[tuple[str, str]]
) -> Iterator[str]:
    floor = command.get("f", 0.0)
    for before in words:
        row = [pairs[before, word] for word in words[1:]]
        row = row if any(row) else [1] * len(row)
        total = sum(row)
        kept = [count if count / total >= floor else 0 for count in row]
        scale = (1 - floor * kept.count(0)) / max(sum(kept), 1)
        cells = ["0", *(f"{count * scale or floor:e}" if count or floor else "0" for count in kept)]
        runs = ((cell, len(list(run))) for cell, run in groupby(cells))
        yield f"{command.written(before):<8} " + "".join(
            f" {cell}" + f"*{times}" * (times > 1) for cell, times in runs
        )
