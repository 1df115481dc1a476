"""A tool's command line, with the options that all tools share."""

import math
import os
import re
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any

import kanosa
from kanosa.htk.config import Config
from kanosa.htk.errors import HtkError, check
from kanosa.htk.text import lines_of, written

OptionTable = Mapping[str, tuple[str, str]]
"""Each letter's values (s text, i integer, f number; a capital is optional), and its help."""

STANDARD: OptionTable = {
    "A": ("", "print the command line"),
    "C": ("s", "read this configuration file"),
    "D": ("", "print the settings"),
    "S": ("s", "read more file names from this script"),
    "T": ("i", "print progress, unless 0"),
    "V": ("", "print the version"),
}
DATA: OptionTable = {"F": ("s", "the format of the sources")}
LABELS: OptionTable = {
    "G": ("s", "the format of label files: HTK or TIMIT"),
    "I": ("s", "load this master label file"),
    "L": ("s", "look for labels in this folder"),
    "X": ("s", "the extension of label files"),
}
MODELS: OptionTable = {
    "B": ("", "write models in binary"),
    "H": ("s", "load this macro file"),
    "M": ("s", "write models to this folder"),
}
MODEL_FILES: OptionTable = {
    "d": ("s", "look for models in this folder"),
    "x": ("s", "the extension of model files"),
}

LABEL_TICKS = {"HTK": 1, "TIMIT": 625}
"""Each format's unit of time, in 100 ns."""

_SCRIPT_WORD = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")
_KINDS = {"i": "a whole number", "f": "a number", "s": "a value"}


class Command:
    """A tool's parsed options, its configuration, and the arguments that are yet to be taken."""

    def __init__(self, tool: str, number: int, options: OptionTable, words: Sequence[str]) -> None:
        """Parse the options among `words`. `number` is the first of the tool's error numbers."""
        self.tool, self.number = tool, number
        self._given: dict[str, list[list[Any]]] = defaultdict(list)
        self._rest = deque(words)
        while self._rest and self._rest[0][:1] == "-":
            option = self._rest.popleft()
            advice = f"run {tool} alone to list its options"
            check(
                option[1:] in options,
                number + 19,
                f"the option {option} is not supported; {advice}",
            )
            values = (self._value(option, kind) for kind in options[option[1]][0])
            self._given[option[1]].append([value for value in values if value is not None])

            is_last = not (self._rest and self._rest[0][:1] == "-")
            check(
                not (is_last and option[1] in "JK" and "J" in options),
                number + 19,
                f"{option} cannot be the last option; put another after it",
            )

        if self.has("A"):
            print(tool, *words, "")
        if self.has("V"):
            print(f"{tool} of Kanosa {kanosa.__version__}, after HTK 3.4.1")
        self.config = Config(tool, [*filter(None, [os.environ.get("HCONFIG")]), *self.all("C")])
        self.config.set("SOURCEFORMAT", self.get("F"), "-F")
        if self.has("D"):
            for name, (value, place) in self.config.settings.items():
                print(f"  {name:<20} = {value:<20} # {place}")
        for letter, forms in {"G": LABEL_TICKS, "P": ["HTK"]}.items():
            form, advice = self.get(letter, "HTK"), f"use {' or '.join(forms)}"
            check(
                form.upper() in forms, number + 19, f"-{letter} {form} is not supported; {advice}"
            )
        self.tracing = bool(self.get("T", self.config.get("TRACE", 0)))
        self._octal = not self.config.get("NONUMESCAPES", False)
        for script in self.all("S"):
            for _, line in lines_of(script, 5010):
                self._rest.extend("".join(groups) for groups in _SCRIPT_WORD.findall(line))

    def _value(self, option: str, kind: str) -> Any:
        word = self._rest[0] if self._rest else ""
        value: str | float | None = None
        if kind in "sS":
            value = word if word and not (kind == "S" and word[0] == "-") else None
        elif kind in "iI" and re.fullmatch(r"[-+]?\d{1,18}", word):
            value = int(word)
        elif kind in "fF" and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", word):
            value = float(word)
        if value is not None:
            self._rest.popleft()
        elif kind.islower():
            raise HtkError(self.number + 19, f"{option} must be followed by {_KINDS[kind]}")
        return value

    def has(self, letter: str) -> bool:
        """Tell whether an option was given."""
        return letter in self._given

    def uses(self, letter: str) -> list[list[Any]]:
        """Return the values of each time that an option was given."""
        return self._given.get(letter, [])

    def all(self, letter: str) -> list[Any]:
        """Return all the values of an option, however often it was given, in one list."""
        return [value for values in self.uses(letter) for value in values]

    def get(self, letter: str, default: Any = None) -> Any:
        """Return the first value of an option's last use, or else the default."""
        return values[0] if self.has(letter) and (values := self.uses(letter)[-1]) else default

    def beams(self) -> list[float]:
        """Return the beams that -t says to try in turn. Without one, the beam is infinite."""
        beam, step, limit = [*(self.uses("t") or [[0.0]])[-1], 0.0, 0.0][:3]
        check(beam >= 0, self.number + 19, "the beam of -t cannot be negative")
        if not (step > 0 and limit > beam > 0):
            return [beam or math.inf]
        step = max(step, limit / 100)
        return [beam + step * n for n in range(int((limit - beam) / step + 1e-6) + 1)]

    def argument(self, what: str) -> str:
        """Take the next argument. `what` names it in the error if there is none."""
        check(self._rest, self.number + 19, f"{what} should follow the options")
        return self._rest.popleft()

    def files(self, what: str) -> list[str]:
        """Take all the remaining arguments and those of the script, which must be one at least."""
        files = [self.argument(what), *self._rest]
        self._rest.clear()
        return files

    def finish(self) -> None:
        """Refuse any arguments that have not been taken."""
        check(
            not self._rest,
            self.number + 19,
            f"too many arguments: {' '.join(list(self._rest)[:5])}",
        )

    def trace(self, line: str) -> None:
        """Print a line if -T or TRACE asks for progress."""
        if self.tracing:
            print(line)

    def written(self, text: str, quote: str = "") -> str:
        """Quote and escape a string as HTK does, in octal unless NONUMESCAPES is set."""
        return written(text, quote, self._octal)
