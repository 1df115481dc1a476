"""Edit label files by a script."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from kanosa.htk.command import Command, OptionTable
from kanosa.htk.dictionaries import read_dictionary
from kanosa.htk.editing import Edit, changed, merged, read_edits, replaced, with_contexts
from kanosa.htk.errors import check
from kanosa.htk.labels import Label, LabelFinder, LabelWriter, bare, transcriptions_in
from kanosa.htk.text import write_lines

NUMBER, ARGUMENTS = 1200, "script labelFiles..."
OPTIONS: OptionTable = {
    "d": ("s", "the dictionary for EX"),
    "i": ("s", "write one master label file"),
    "l": ("s", "the folder to write to, or to name in that file"),
    "n": ("s", "list all the labels written, in this file"),
    "b": ("", "write no times"),
    "m": ("", "strip contexts on loading"),
    "g": ("f", "the least gap that FG fills (50000)"),
    "G": ("s", "the format of label files: HTK or TIMIT"),
    "P": ("s", "the format to write: HTK"),
    "I": ("s", "load this master label file"),
    "X": ("s", "the extension of the files written (lab)"),
}
COMMANDS = {
    "CH": 4,
    "DC": 2,
    "DE": 1,
    "EX": 0,
    "FG": 1,
    "IS": 2,
    "LC": 0,
    "ME": 2,
    "NB": 1,
    "RC": 0,
    "RE": 2,
    "SB": 1,
    "SO": 0,
    "TC": 0,
    "WB": 1,
}


def run(command: Command) -> None:
    """Apply the script to every transcription, and write them all if none has a fault."""
    editor = _LabelEditor(command, read_edits(command.argument("an edit script"), COMMANDS, NUMBER))
    writer, names = LabelWriter(command, command.get("X", "lab")), dict[str, None]()
    for entry in transcriptions_in(command.files("label files"), LabelFinder(command)):
        edited = [
            editor(labels, f"{entry.file}, line {entry.first_line}") for labels in entry.read()
        ]
        names.update((label.name, None) for labels in edited for label in labels)
        writer.write(entry.name.removeprefix("*/"), edited)
    check(
        not editor.missing,
        1232,
        "\n  ".join(["the dictionary lacks these words; add them:", *editor.missing.values()]),
    )
    writer.close()
    if name := command.get("n"):
        write_lines(name, map(command.written, names), 1211)


class _LabelEditor:
    def __init__(self, command: Command, edits: Sequence[Edit]) -> None:
        def named(code: str) -> list[str]:
            return [name for edit in edits if edit.code == code for name in edit.arguments]

        self._command = command
        self._dictionary = read_dictionary(command.get("d")) if command.has("d") else None
        self._sets = {edit.arguments[0]: edit.arguments[1:] for edit in edits if edit.code == "DC"}
        self._blocking = set(named("WB"))
        self._transparent = set(named("NB"))
        self._edge = (None, *named("SB"))[-1]
        self._blocks = [
            list(run) for _, run in groupby(edits, lambda edit: edit.code == "CH" or edit.place)
        ]
        self.missing: dict[str, str] = {}

    def __call__(self, labels: list[Label], place: str) -> list[Label]:
        if self._command.has("m"):
            labels = [label._replace(name=bare(label.name)) for label in labels]
        for block in self._blocks:
            match block[0]:
                case Edit("CH"):
                    labels = changed(labels, block, self._sets, self._edge)
                case Edit("DE", names):
                    labels = [label for label in labels if label.name not in names]
                case Edit("EX"):
                    labels = [part for label in labels for part in self._expanded(label, place)]
                case Edit("FG", [name, *_]):
                    labels = list(_filled(labels, name, self._command.get("g", 50_000.0)))
                case Edit("IS", [first, last, *_]):
                    start, end = (labels[0].start, labels[-1].end) if labels else (None, None)
                    labels = [Label(first, start, start), *labels, Label(last, end, end)]
                case Edit("LC" | "RC" | "TC", beyond):
                    edited = with_contexts(labels, block[0], self._blocking, self._transparent)
                    labels = edited if beyond else [*labels[:1], *edited[1:-1], *labels[1:][-1:]]
                case Edit("ME", [new, *old]):
                    labels = list(merged(labels, new, old))
                case Edit("RE", [new, *old]):
                    labels = replaced(labels, new, old)
                case Edit("SO"):
                    labels = sorted(labels, key=lambda label: label.start or 0)
        return (
            [label._replace(start=None, end=None) for label in labels]
            if self._command.has("b")
            else labels
        )

    def _expanded(self, label: Label, place: str) -> list[Label]:
        names: Sequence[str] = label.name.split("_")
        if self._dictionary is not None:
            if label.name not in self._dictionary:
                self.missing.setdefault(label.name, f"{label.name} (first in {place})")
                return []
            names = self._dictionary[label.name][0].phones
        if label.start is None or label.end is None:
            return list(map(Label, names))
        start, step = label.start, (label.end - label.start) / max(len(names), 1)
        return [
            Label(name, start + n * step, start + (n + 1) * step) for n, name in enumerate(names)
        ]


def _filled(labels: Sequence[Label], name: str, least: float) -> Iterator[Label]:
    reached: float | None = 0.0
    for label in labels:
        if label.start is not None and reached is not None and label.start - reached > least:
            yield Label(name, reached, label.start)
        yield label
        reached = label.end
