"""HTK's label files and master label files (MLF)."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from kanosa.htk.command import LABEL_TICKS, Command
from kanosa.htk.errors import HtkError, check
from kanosa.htk.text import (
    base_name,
    fields,
    file_name,
    path_pattern,
    pattern,
    read_text,
    renamed,
    unquoted,
    write_lines,
    written,
)

_HEADER = "#!MLF!#"
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_WILD = re.compile(r"[*?%]")


class Label(NamedTuple):
    """One line of a label file: a name, perhaps with times and a score."""

    name: str
    start: float | None = None
    end: float | None = None
    """Like `start`, it is in units of 100 ns."""
    score: float = 0.0
    above: tuple[tuple[str, float], ...] = ()
    """The names and scores of the higher levels that start here."""


Transcription = list[list[Label]]
"""The labels of one utterance: a list of them for each alternative, as in an N-best list."""


class LabelEntry(NamedTuple):
    """The lines of one transcription, which are parsed only when they are wanted."""

    name: str
    file: str
    first_line: int
    lines: Sequence[str]
    tick: int = 1

    def read(self) -> Transcription:
        """Parse the lines, in which /// parts the alternatives."""
        alternatives: Transcription = [[]]
        for number, line in enumerate(self.lines, self.first_line):
            try:
                if (line := line.strip()) == "///":
                    alternatives.append([])
                elif line:
                    alternatives[-1].append(_label(line, self.tick))
            except HtkError as error:
                raise HtkError(error.number, f"{self.file}, line {number}{error}") from None
        return alternatives


@lru_cache(1 << 16)
def _label(line: str, tick: int) -> Label:
    words, times = fields(line), list[float]()
    while words and len(times) < 2 and _NUMBER.fullmatch(words[0]):
        times.append(tick * float(words.pop(0)))
    levels: list[tuple[str, float]] = []
    check(words and not _NUMBER.fullmatch(words[0]), 6550, ": has no label; put a number in quotes")
    for word in words:
        if _NUMBER.fullmatch(word):
            levels[-1] = levels[-1][0], float(word)
        else:
            levels.append((unquoted(word), 0.0))
    start, end, *_ = *times, None, None
    return Label(levels[0][0], start, end, levels[0][1], tuple(levels[1:]))


def entries_in(name: str, tick: int = 1) -> Iterator[LabelEntry]:
    """Yield the entries of a master label file, or the one that a label file is.

    `tick` is the file's unit of time, in 100 ns.
    """
    lines = read_text(name, 6510).split("\n")
    if lines[0].strip() != _HEADER:
        yield LabelEntry(name, name, 1, lines, tick)
        return
    start = 0
    for index, line in enumerate(lines[1:], 1):
        if start and line.strip() == ".":
            yield LabelEntry(
                path_pattern(fields(lines[start])[0]),
                name,
                start + 2,
                lines[start + 1 : index],
                tick,
            )
            start = 0
        elif not start and line.strip() not in ("", _HEADER):
            if (words := fields(line))[1:2] in (["->"], ["=>"]) and len(words) == 3:
                yield LabelEntry(
                    path_pattern(words[0]), name, 0, [words[1], path_pattern(words[2])]
                )
            else:
                check(
                    len(words) == 1,
                    6551,
                    f"{name}, line {index + 1}: should be one file name in quotes",
                )
                start = index
    if start:  # HTK lets the last full stop be missing.
        yield LabelEntry(
            path_pattern(fields(lines[start])[0]), name, start + 2, lines[start + 1 :], tick
        )


class LabelFinder:
    """When called, it finds a data file's labels as the options -I, -L and -X say."""

    def __init__(self, command: Command) -> None:
        self._folder, self._extension = command.get("L"), command.get("X", "lab")
        self._plain: dict[str, tuple[int, LabelEntry]] = {}
        self._wild: list[tuple[int, LabelEntry]] = []
        self.tick = LABEL_TICKS[command.get("G", "HTK").upper()]
        self._used: set[str] = set()
        for rank, entry in enumerate(
            each for name in command.all("I") for each in entries_in(name, self.tick)
        ):
            check(entry.first_line != 1, 6551, f"{entry.file}: must start with the line {_HEADER}")
            if _WILD.search(entry.name.removeprefix("*/")) or not entry.first_line:
                self._wild.append((rank, entry))
            else:
                self._plain.setdefault(entry.name, (rank, entry))

    def __call__(self, data_name: str) -> LabelEntry:
        name = renamed(data_name, self._folder, self._extension)
        if entry := self.entry(name):
            return entry
        lack = f'{name}: is no file, and no master label file has an entry "*/{base_name(name)}"'
        check(Path(name).is_file(), 6510, lack)
        return next(entries_in(name, self.tick))

    def entry(self, name: str) -> LabelEntry | None:
        """Return the first entry of the master label files that matches a name, if any does."""
        parts = name.split("/")
        keys = [name, *("/".join(["*", *parts[index:]]) for index in range(len(parts)))]
        found = [self._plain[key] for key in keys if key in self._plain]
        found += [each for each in self._wild if pattern(each[1].name).fullmatch(name)]
        for _, entry in sorted(found):
            if entry.first_line:
                self._used.add(entry.name)
                return entry._replace(name=name)
            depths = range(1, len(parts) + 1 if entry.lines[0] == "=>" else 2)
            for path in (Path(entry.lines[1], *parts[-depth:]) for depth in depths):
                if path.is_file():
                    return next(entries_in(str(path), self.tick))
        return None

    def unused(self) -> list[str]:
        """Return the names of the entries without wildcards that nothing has asked for."""
        return [base_name(name) for name in self._plain if name not in self._used]


def transcriptions_in(names: Sequence[str], finder: LabelFinder) -> Iterator[LabelEntry]:
    """Yield the entries of each name: a master label file, a label file, or an entry of -I."""
    for name in names:
        entry = None if Path(file_name(name)).exists() else finder.entry(file_name(name))
        yield from [entry] if entry else entries_in(name, finder.tick)


class LabelWriter:
    """It writes separate label files, or one master label file, as the options -i and -l say."""

    def __init__(self, command: Command, extension: str) -> None:
        self._command, self._extension, self._lines = command, extension, [_HEADER]
        self._files: dict[str, list[str]] = {}
        self._written = lru_cache(None)(command.written)

    def write(self, source: str, transcription: Transcription) -> None:
        """Keep the transcription of the file `source`, for `close` to write."""
        name, lines = renamed(source, self._command.get("l"), self._extension), list[str]()
        for index, labels in enumerate(transcription):
            lines += ["///"] * bool(index) + self._lines_of(labels)
        if self._command.has("i"):
            self._lines += [written(name, '"', octal=False), *lines, "."]
        else:
            self._files[name] = lines

    def _lines_of(self, labels: Sequence[Label]) -> list[str]:
        """Format the labels. A level's scores are written if any of them is not 0."""
        scored = {level for own in labels for level, (_, score) in enumerate(own.above) if score}
        spelt, lines, is_scored = self._written, [], any(label.score for label in labels)
        for name, start, end, score, above in labels:
            line = f"{spelt(name)} {score:f}" if is_scored else spelt(name)
            line = line if end is None else f"{end:.0f} {line}"
            line = line if start is None else f"{start:.0f} {line}"
            for level, (name, score) in enumerate(above):
                line += f" {spelt(name)} {score:f}" if level in scored else f" {spelt(name)}"
            lines.append(line)
        return lines

    def close(self) -> None:
        """Write the files. Nothing is written sooner, so a fault spoils no file edited in place."""
        for name, lines in self._files.items():
            write_lines(name, lines, 6511)
        if self._command.has("i"):
            write_lines(self._command.get("i"), self._lines, 6511)


def bare(name: str) -> str:
    """Return a triphone's name without its contexts: b for a-b+c."""
    return name.partition("-")[2].partition("+")[0] if "-" in name else name.partition("+")[0]


def in_context(left: str | None, name: str, right: str | None) -> str:
    """Return the name left-name+right, without any side that is None."""
    return (f"{left}-" if left else "") + name + (f"+{right}" if right else "")
