"""Parameter kinds, such as MFCC_0_D_A, and how their vectors are laid out."""

from typing import NamedTuple

import numpy as np

from kanosa.arrays import Integers
from kanosa.htk.errors import HtkError, check

BASES = (
    *("WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC", "MFCC"),
    *("FBANK", "MELSPEC", "USER", "DISCRETE", "PLP", "ANON"),
)
_BITS = {letter: 64 << bit for bit, letter in enumerate("ENDACZK0VT")}
_WRITTEN_ORDER = "EDNATCKZ0V"


class ParameterKind(NamedTuple):
    """A base kind such as MFCC, and the letters of its qualifiers, such as 0, D and A."""

    base: str
    qualifiers: frozenset[str] = frozenset()

    @classmethod
    def named(cls, name: str) -> ParameterKind:
        """Parse a name such as MFCC_0_D_A."""
        base, *qualifiers = name.upper().split("_")
        known = base in BASES and _BITS.keys() >= set(qualifiers)
        check(known, 6370, f"{name} is no parameter kind; write one such as MFCC_0_D_A")
        return cls(base, frozenset(qualifiers))

    @classmethod
    def coded(cls, code: int) -> ParameterKind:
        """Decode the 16 bits of a parameter file's header."""
        return cls(
            BASES[code % 64], frozenset(letter for letter, bit in _BITS.items() if code & bit)
        )

    @property
    def code(self) -> int:
        """The 16 bits that stand for it in a parameter file's header."""
        return BASES.index(self.base) + sum(_BITS[letter] for letter in self.qualifiers)

    def __str__(self) -> str:
        return "_".join([self.base, *(letter for letter in _WRITTEN_ORDER if self.has(letter))])

    def has(self, letter: str) -> bool:
        """Tell whether it has a qualifier."""
        return letter in self.qualifiers

    def plus(self, letters: str) -> ParameterKind:
        """Return the kind with these qualifiers too."""
        return ParameterKind(self.base, self.qualifiers | set(letters))

    def minus(self, letters: str) -> ParameterKind:
        """Return the kind without these qualifiers."""
        return ParameterKind(self.base, self.qualifiers - set(letters))

    @property
    def orders(self) -> int:
        """The number of blocks in a vector: the static values, and each order of deltas."""
        return 1 + len(self.qualifiers & set("DAT"))

    def columns(self, width: int) -> list[tuple[int, int | str]]:
        """Name each of `width` values: its order of delta, and its coefficient's number, 0 or E."""
        extras = [letter for letter in "0E" if self.has(letter)]
        statics, odd = divmod(width + self.has("N"), self.orders)
        check(
            not odd and statics > len(extras), 6350, f"vectors of {width} values cannot be {self}"
        )
        names: list[int | str] = [*range(1, statics - len(extras) + 1), *extras]
        columns = [(order, name) for order in range(self.orders) for name in names]
        return columns[: statics - 1] + columns[statics:] if self.has("N") else columns

    def streams(self, width: int, count: int) -> list[Integers]:
        """Return the columns of each of `count` streams, by HTK's rules."""
        if count == 1 or self.base == "DISCRETE":
            return np.split(np.arange(width), count)
        orders, names = zip(*self.columns(width), strict=True)
        energy = np.equal(np.array(names, object), "E" if self.has("E") else "0")
        if energy.any() and count == 2:
            stream_of = energy.astype(int)
        elif count == self.orders:
            stream_of = np.array(orders)
        elif energy.any() and count == self.orders + 1:
            stream_of = np.where(energy, self.orders, orders)
        else:
            raise HtkError(6372, f"{self} cannot be split into {count} streams")
        return [np.flatnonzero(stream_of == stream) for stream in range(count)]

    def stream_columns(self, widths: list[int]) -> list[Integers]:
        """Return each stream's columns: by HTK's rules if those give these widths, else in turn."""
        try:
            usual = self.streams(sum(widths), len(widths))
        except HtkError:
            usual = []
        in_turn: list[Integers] = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
        return usual if list(map(len, usual)) == widths else in_turn
