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


class Kind(NamedTuple):
    base: str
    qualifiers: frozenset[str] = frozenset()

    @classmethod
    def named(cls, name: str) -> "Kind":
        base, *qualifiers = name.upper().split("_")
        known = base in BASES and _BITS.keys() >= set(qualifiers)
        check(known, 6370, f"{name} is no parameter kind; write one such as MFCC_0_D_A")
        return cls(base, frozenset(qualifiers))

    @classmethod
    def coded(cls, code: int) -> "Kind":
        return cls(
            BASES[code % 64], frozenset(letter for letter, bit in _BITS.items() if code & bit)
        )

    @property
    def code(self) -> int:
        return BASES.index(self.base) + sum(_BITS[letter] for letter in self.qualifiers)

    def __str__(self) -> str:
        return "_".join([self.base, *(letter for letter in _WRITTEN_ORDER if self.has(letter))])

    def has(self, letter: str) -> bool:
        return letter in self.qualifiers

    def plus(self, letters: str) -> "Kind":
        return Kind(self.base, self.qualifiers | set(letters))

    def minus(self, letters: str) -> "Kind":
        return Kind(self.base, self.qualifiers - set(letters))

    @property
    def orders(self) -> int:
        """The static values, and each order of deltas."""
        return 1 + len(self.qualifiers & set("DAT"))

    def columns(self, width: int) -> list[tuple[int, int | str]]:
        """For each value: its order of delta, and its coefficient's number or 0 or E."""
        extras = [letter for letter in "0E" if self.has(letter)]
        statics, odd = divmod(width + self.has("N"), self.orders)
        check(
            not odd and statics > len(extras), 6350, f"vectors of {width} values cannot be {self}"
        )
        names: list[int | str] = [*range(1, statics - len(extras) + 1), *extras]
        columns = [(order, name) for order in range(self.orders) for name in names]
        return columns[: statics - 1] + columns[statics:] if self.has("N") else columns

    def streams(self, width: int, count: int) -> list[Integers]:
        """The columns of each stream, by HTK's rules."""
        if count == 1 or self.base == "DISCRETE":
            return np.split(np.arange(width), count)
        orders, names = zip(*self.columns(width), strict=True)
        energy = np.equal(np.array(names, object), "E" if self.has("E") else "0")
        if energy.any() and count == 2:
            owners = energy.astype(int)
        elif count == self.orders:
            owners = np.array(orders)
        elif energy.any() and count == self.orders + 1:
            owners = np.where(energy, self.orders, orders)
        else:
            raise HtkError(6372, f"{self} cannot be split into {count} streams")
        return [np.flatnonzero(owners == stream) for stream in range(count)]

    def stream_columns(self, widths: list[int]) -> list[Integers]:
        """By HTK's rules if those give these widths, and otherwise one stream after another."""
        try:
            usual = self.streams(sum(widths), len(widths))
        except HtkError:
            usual = []
        in_turn: list[Integers] = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
        return usual if list(map(len, usual)) == widths else in_turn
