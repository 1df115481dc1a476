"""Merge and edit dictionaries."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, product
from pathlib import Path

from kanosa.htk.command import Command, OptionTable
from kanosa.htk.dictionaries import Dictionary, DictionaryEntry, definitions, read_list
from kanosa.htk.editing import Edit, changed, merged, read_edits, replaced, with_contexts
from kanosa.htk.errors import check, note
from kanosa.htk.labels import Label
from kanosa.htk.text import base_name, encoded, renamed, write_lines

NUMBER, ARGUMENTS = 1400, "newDictionary sources..."
OPTIONS: OptionTable = {
    "w": ("s", "keep only the words of this list"),
    "m": ("", "take a word's pronunciations from all sources, not the first that has it"),
    "g": ("s", "the script for the result (global.ded); a source's is SOURCE.ded"),
    "e": ("s", "look for scripts in this folder"),
    "b": ("s", "a phone that marks a word's edge (#)"),
    "n": ("s", "list the phones used, in this file"),
    "p": ("s", "name phones that this list lacks"),
    "l": ("s", "write a log, with the missing words"),
    "i": ("", "write output symbols"),
    "j": ("", "write probabilities"),
    "a": ("s", "the characters that start a comment (#)"),
    "h": ("ii", "skip so many lines of that source"),
    "o": ("", "write no dictionary"),
}
COMMANDS = {
    "AS": 1,
    "CR": 4,
    "DC": 2,
    "DD": 1,
    "DP": 1,
    "DW": 1,
    "IR": 0,
    "LC": 0,
    "LP": 0,
    "LW": 0,
    "MP": 2,
    "RC": 0,
    "RP": 2,
    "RS": 1,
    "RW": 2,
    "SP": 2,
    "TC": 0,
    "UP": 0,
    "UW": 0,
}

_AS_WORD = "\0"


def run(command: Command) -> None:
    """Edit each source, merge them, edit the result, and write it with any lists and log."""
    target = command.argument("the dictionary to write")
    sources = command.files("a source dictionary")
    wanted = read_list(command.get("w"), 1410) if command.has("w") else None
    found: Dictionary = {}
    for number, source in enumerate(sources, 1):
        earlier = set() if command.has("m") else set(found)
        for definition in _source(command, source, number):
            if definition.word not in earlier and (wanted is None or definition.word in wanted):
                found.setdefault(definition.word, []).append(definition)

    edits = _script(command, command.get("g", "global.ded"), required=command.has("g"))
    in_order = [each for word in sorted(found, key=encoded) for each in found[word]]
    entries: dict[tuple[str, tuple[str, ...]], DictionaryEntry] = {}
    for definition in _edited(in_order, edits, command):
        phones = tuple(phone for phone in definition.phones if phone != "#")
        entries.setdefault((definition.word, phones), definition._replace(phones=phones))
    counts = Counter(phone for _, phones in entries for phone in phones)
    missing = sorted((wanted or {}).keys() - found.keys(), key=encoded)
    unlisted = (
        sorted(counts.keys() - read_list(command.get("p"), 1410).keys()) if command.has("p") else []
    )

    if not command.has("o"):
        write_lines(target, (_line(definition, command) for definition in entries.values()), 1411)
    if name := command.get("n"):
        write_lines(name, map(command.written, counts), 1411)
    if name := command.get("l"):
        log = [*["Missing Words", "-------------", *missing, ""] * bool(missing)]
        log += [
            *["Phones Not in the List", "----------------------", *unlisted, ""] * bool(unlisted)
        ]
        log += [
            f"{len(wanted or found)} words required, {len(missing)} missing",
            "",
            "New Phone Usage Counts",
        ]
        write_lines(
            name,
            [
                *log,
                *(
                    f"{n:3}. {phone:<5} : {count:5}"
                    for n, (phone, count) in enumerate(counts.items(), 1)
                ),
            ],
            1411,
        )
    if missing:
        note(f"No source has {len(missing)} of the words: {' '.join(missing[:20])}")


def _script(command: Command, name: str, required: bool = False) -> list[Edit]:
    name = renamed(name, command.get("e"), None)
    return read_edits(name, COMMANDS, NUMBER) if required or Path(name).exists() else []


def _source(command: Command, name: str, number: int) -> Sequence[DictionaryEntry]:
    edits = _script(command, f"{base_name(name)}.ded" if command.has("e") else f"{name}.ded")
    skipped = next((lines for lines, source in command.uses("h") if source == number), 0)
    found, before = [], b""
    casing = [edit for edit in edits if edit.code in ("LW", "UW")]
    for place, definition in definitions(
        name, command.get("a", "#"), skipped, any(e.code == "IR" for e in edits)
    ):
        cased = _edited([definition], casing, command)
        if before > (before := encoded(cased[0].word)):
            check(
                False,
                1452,
                f"{place}: {definition.word} is out of order; "
                "sort the file with LC_ALL=C sort -s -k1,1",
            )
        found.append(definition)
    # Until the sources are merged, an output that is not given follows its word.
    unnamed = [
        each._replace(output=_AS_WORD) if each.output == each.word else each for each in found
    ]
    edited = _edited(unnamed, edits, command)
    return [each._replace(output=each.word) if each.output == _AS_WORD else each for each in edited]


def _edited(
    entries: Sequence[DictionaryEntry], edits: Sequence[Edit], command: Command
) -> Sequence[DictionaryEntry]:
    sets = {edit.arguments[0]: edit.arguments[1:] for edit in edits if edit.code == "DC"}
    edges = {"#", *command.all("b")}
    for edit in edits:
        check(
            edit.code != "RS" or edit.arguments == ["cmu"],
            1430,
            f"{edit.place}: only RS cmu is supported",
        )
        if edit.code == "AS":
            words = groupby(entries, lambda entry: entry.word)
            entries = [new for _, own in words for new in _with_pauses(list(own), edit.arguments)]
        else:
            entries = [new for entry in entries for new in _applied(edit, entry, sets, edges)]
    return entries


def _with_pauses(
    variants: Sequence[DictionaryEntry], pauses: Sequence[str]
) -> list[DictionaryEntry]:
    """Add each pause to each variant, in HTK's order, which decides the one that HLEd takes."""
    pairs = [*product(variants, pauses[:1]), *product(variants[::-1], pauses[1:])]
    return [each._replace(phones=(*each.phones, pause)) for each, pause in pairs]


def _applied(
    edit: Edit, entry: DictionaryEntry, sets: dict[str, list[str]], edges: set[str]
) -> Iterator[DictionaryEntry]:
    word, phones, labels = entry.word, list(entry.phones), (Label(phone) for phone in entry.phones)
    match edit:
        case Edit("DD", [name, *start]) if word == name and phones[: len(start)] == start:
            return
        case Edit("DW", names) if word in names:
            return
        case Edit("CR"):
            phones = [label.name for label in changed(list(labels), [edit], sets, None)]
        case Edit("DP", names):
            phones = [phone for phone in phones if phone not in names]
        case Edit("LC" | "RC" | "TC"):
            phones = [label.name for label in with_contexts(list(labels), edit, edges)]
        case Edit("LP" | "UP" as code):
            phones = [phone.lower() if code == "LP" else phone.upper() for phone in phones]
        case Edit("LW" | "UW" as code):
            word = word.lower() if code == "LW" else word.upper()
        case Edit("MP", [new, *old]):
            phones = [label.name for label in merged(list(labels), new, old)]
        case Edit("RP", [new, *old]):
            phones = [label.name for label in replaced(list(labels), new, old)]
        case Edit("RS"):
            phones = [re.sub(r"(?<=.)[012]$", "", phone) for phone in phones]
        case Edit("RW", [new, *old]) if word in old:
            word = new
        case Edit("SP", [whole, *parts]):
            phones = [part for phone in phones for part in (parts if phone == whole else [phone])]
    output = word if edit.code == "RW" and entry.output == entry.word else entry.output
    yield DictionaryEntry(word, output, entry.probability, tuple(phones))


def _line(definition: DictionaryEntry, command: Command) -> str:
    word, output, probability, phones = definition
    cells = [
        f"{command.written(word):<15}",
        *[f"{f'[{command.written(output)}]':<15}"] * command.has("i"),
    ]
    return " ".join(
        [*cells, *[f"{probability:8.6f}"] * command.has("j"), *map(command.written, phones)]
    )
