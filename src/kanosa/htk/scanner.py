"""The keywords and numbers of a macro file, which may be text, binary, or both."""

import math
import re
import struct
from collections.abc import Sequence
from functools import cache

import numpy as np

from kanosa.arrays import Array, Floats
from kanosa.htk.errors import HtkError
from kanosa.htk.text import STRING, decoded, unquoted

CODES = {
    "BEGINHMM": 0,
    "ENDHMM": 2,
    "NUMMIXES": 3,
    "NUMSTATES": 4,
    "STREAMINFO": 5,
    "VECSIZE": 6,
    "NULLD": 7,
    "STATE": 15,
    "MIXTURE": 17,
    "STREAM": 18,
    "SWEIGHTS": 19,
    "MEAN": 20,
    "VARIANCE": 21,
    "INVCOVAR": 22,
    "GCONST": 24,
    "TRANSP": 27,
    "DPROB": 28,
}
"""A keyword in binary is a colon and one of these, and the numbers after it are binary too."""
DPROB_SCALE, DPROB_ZERO = -2371.8, 32_767

_VALUES = "weight", "mean", "variance"
_NAMES = {code: name for name, code in CODES.items()}
_KEYWORD = re.compile(rb"\s*(?:<\s*(\w+)\s*>|:(.)|(~\w)|\Z)", re.DOTALL)
_NAME = re.compile(rb"\s*(" + STRING.encode() + rb")")
_NUMBERS = re.compile(rb"[^<~:]*")
_REPEATED = re.compile(rb"\s*(\d{1,5})(?:\*(\d{1,5}))?")


class Scanner:
    """A tokeniser that stands at one keyword, and reads the numbers or name after it."""

    def __init__(self, file: str, content: bytes) -> None:
        self.file, self._content = file, content.removeprefix(b"\xef\xbb\xbf")
        self._at, self._binary = 0, False
        self._words: list[bytes] = []
        self.keyword = ""
        """The latest: a name without its brackets, a macro's type as ~h, or nothing at the end."""

    def fault(self, cause: str, number: int = 7050) -> HtkError:
        """Return an error that names the file, and the line or byte that has been reached."""
        line = self._content.count(b"\n", 0, self._at) + 1
        return HtkError(
            number,
            f"{self.file}, {f'byte {self._at}' if self._binary else f'line {line}'}: {cause}",
        )

    def advance(self) -> None:
        """Move to the next keyword. All the numbers of this one must have been read."""
        if self._words:
            raise self.fault(f"<{self.keyword}> has {len(self._words)} numbers too many")
        if not (found := _KEYWORD.match(self._content, self._at)):
            start = decoded(self._content[self._at : self._at + 200].split()[0][:20])
            raise self.fault(f"a <KEYWORD> or a macro such as ~h should stand where {start!r} does")
        word, code, macro = found.groups()
        self._at, self._binary = found.end(), code is not None
        self.keyword = (
            _NAMES.get(code[0], f"code {code[0]}") if code else (word or b"").decode().upper()
        )
        self.keyword = macro.decode().lower() if macro else self.keyword

    def expect(self, keyword: str) -> None:
        """Refuse the file unless the scanner stands at this keyword."""
        if self.keyword != keyword:
            found = self.keyword if self.keyword[:1] == "~" else f"<{self.keyword}>"
            raise self.fault(
                f"<{keyword}> should come next, but "
                + (f"{found} is there or is not supported" if self.keyword else "the file ends")
            )

    def name(self) -> str:
        """Read a name, which may be in quotes."""
        if not (found := _NAME.match(self._content, self._at)):
            raise self.fault(f"{self.keyword} needs a name")
        self._at = found.end()
        return unquoted(decoded(found[1]))

    def _take(self, count: int, code: str) -> Sequence[float]:
        if self._binary:
            try:
                values = struct.unpack_from(form := f">{count}{code}", self._content, self._at)
            except struct.error:
                raise self.fault("the file ends too soon") from None
            self._at += struct.calcsize(form)
            return values
        if not self._words and (run := _NUMBERS.match(self._content, self._at)):
            self._words, self._at = run[0].split(), self._at + len(run[0].rstrip())
        words, self._words = self._words[:count], self._words[count:]
        if len(words) < count:
            raise self.fault(f"<{self.keyword}> has {len(words)} of its {count} numbers")
        try:
            return list(map(float, words))
        except ValueError as error:
            raise self.fault(f"<{self.keyword}> takes only numbers ({error})") from None

    def floats(self, count: int) -> Sequence[float]:
        """Read so many finite numbers."""
        if not math.isfinite(sum(values := self._take(count, "f"))):
            raise self.fault(
                f"<{self.keyword}> holds NaN or infinity; train it again with a variance floor"
            )
        return values

    def integer(self) -> int:
        """Read a whole number from 1 to 32,767."""
        if not 1 <= (value := self._take(1, "h")[0]) <= 32_767 or value % 1:
            raise self.fault(f"<{self.keyword}> takes a whole number from 1, not {value:g}")
        return int(value)

    def mixture(self, size: int, width: int) -> Array | None:
        """Read a whole binary mixture at once, if it is valid and laid out as `blank_mixture` is.

        Otherwise it reads nothing, and returns None.
        """
        start = self._at - 2
        if not self._binary or size * (8 * width + 22) > len(self._content) - start:
            return None
        blank = blank_mixture(size, width)
        found = np.frombuffer(self._content, blank.dtype, size, start)
        if any(found[key].tobytes() != blank[key].tobytes() for key in "abcd"):
            return None
        if not (
            found["variance"].min() > 0 and all(np.isfinite(found[key]).all() for key in _VALUES)
        ):
            return None
        self._at = start + found.nbytes
        self.advance()
        return found

    def discrete_probabilities(self, count: int) -> Floats:
        """Read `count` probabilities, stored as scaled logarithms with counts of repeats."""
        codes: list[int] = []
        while len(codes) < count:
            if self._binary and self._at + 3 <= len(self._content):
                code, times = struct.unpack_from(">HB", self._content, self._at)
                repeats = code >= 0x8000
                codes += [code & 0x7FFF] * (times if repeats else 1)
                self._at += 2 + repeats
            elif found := _REPEATED.match(self._content, self._at):
                codes += [int(found[1])] * int(found[2] or 1)
                self._at = found.end()
            else:
                break
        if len(codes) != count:
            raise self.fault(f"<DPROB> has {len(codes)} values, and <NUMMIXES> says {count}")
        return from_dprob(np.array(codes))


@cache
def blank_mixture(size: int, width: int) -> Array:
    """Return the usual mixture as a binary file holds it, with only its keywords filled in.

    The usual mixture lists all its Gaussians, and each is diagonal.
    """
    vector = ">f4", (width,)
    fields = [("a", ">u2", (2,)), ("weight", ">f4"), ("b", ">u2", (2,)), ("mean", *vector)]
    fields += [("c", ">u2", (2,)), ("variance", *vector), ("d", ">u2"), ("constant", ">f4")]
    blank, tag = np.zeros(size, fields), {key: 256 * ord(":") + code for key, code in CODES.items()}
    blank["a"] = [(tag["MIXTURE"], number + 1) for number in range(size)]
    blank["b"] = (tag["MEAN"], width)
    blank["c"] = (tag["VARIANCE"], width)
    blank["d"] = tag["GCONST"]
    return blank


def to_dprob(probabilities: Floats) -> Floats:
    """Return probabilities as DPROB stores them: -2371.8 ln p, rounded down, and 32,767 for 0."""
    with np.errstate(divide="ignore"):
        return np.minimum(np.floor(DPROB_SCALE * np.log(probabilities) + 1e-6), DPROB_ZERO)


def from_dprob(codes: Floats) -> Floats:
    """Return the probabilities that DPROB's scaled logarithms stand for."""
    return np.where(codes < DPROB_ZERO, np.exp(codes / DPROB_SCALE), 0)
