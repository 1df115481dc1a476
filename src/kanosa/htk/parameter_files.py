"""HTK's files of frames or samples: a header of 12 bytes, and then the values."""

import struct
from functools import cache
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats
from kanosa.htk.errors import check
from kanosa.htk.kinds import BASES, ParameterKind

_MODULUS = 36_897
_LARGEST = 32_767
_IN_SHORTS = ("WAVEFORM", "DISCRETE", "IREFC")


class ParameterData(NamedTuple):
    """The content of a parameter file: frames or samples, with their kind and period."""

    kind: ParameterKind
    period: float
    """The time from one frame to the next, in units of 100 ns."""
    values: Array
    """They are (frames, width). Samples have their full scale at 32,768."""


def unpacked(name: str, content: bytes, order: str = ">") -> ParameterData | None:
    """Parse a file's bytes, or return None if its header is not that of an HTK file."""
    count, period, size, code = struct.unpack_from(f"{order}iihH", content.ljust(12))
    if code % 64 >= len(BASES) or not (count >= 0 and period > 0 and size > 0 and size % 2 == 0):
        return None
    kind, end = ParameterKind.coded(code), 12 + count * size
    if len(content) < end and period > 10_000_000:
        return None
    check(len(content) >= end + 2 * kind.has("K"), 6313, f"{name}: is cut short; make it again")
    if kind.has("K"):
        stored = struct.unpack_from(f"{order}H", content, end)[0]
        check(stored == _checksum(content[12:end], order), 6350, f"{name}: fails its checksum")

    if kind.has("C") and kind.base not in _IN_SHORTS:
        check(count >= 4, 6313, f"{name}: is cut short; make it again")
        scales, offsets = np.frombuffer(content, f"{order}f4", size, 12).reshape(2, -1)
        shorts = np.frombuffer(content, f"{order}i2", (count - 4) * size // 2, 12 + 4 * size)
        with np.errstate(all="ignore"):
            values = (shorts.reshape(-1, size // 2) + offsets) / scales
    else:
        dtype = np.dtype(f"{order}i2" if kind.base in _IN_SHORTS else f"{order}f4")
        check(size % dtype.itemsize == 0, 6350, f"{name}: {size} bytes cannot be a frame of {kind}")
        width = size // dtype.itemsize
        values = np.frombuffer(content, dtype, count * width, 12).reshape(count, width)
    values = values.astype(np.int64 if kind.base == "DISCRETE" else np.float32)
    check(np.isfinite(values).all(), 6350, f"{name}: holds NaN or infinity; make it again")
    return ParameterData(kind, period, values)


def packed(data: ParameterData, order: str = ">") -> bytes:
    """Return a file's bytes, compressed if the kind has _C, and with a checksum if it has _K."""
    kind, period, values = data
    count, head = len(values), b""
    if kind.has("C"):
        low, high = values.min(axis=0), values.max(axis=0)
        varies, spans = high > low, np.where(high > low, high - low, 1)
        scales = np.where(varies, 2 * _LARGEST / spans, 1)
        offsets = np.where(varies, (high + low) * _LARGEST / spans, high)
        head, count = np.array([scales, offsets], f"{order}f4").tobytes(), count + 4
        values = np.rint(values * scales - offsets)
    if kind.has("C") or kind.base in _IN_SHORTS:
        values = values.clip(-_LARGEST - 1, _LARGEST).astype(f"{order}i2")
    else:
        values = values.astype(f"{order}f4")
    body = head + values.tobytes()
    header = struct.pack(
        f"{order}iihH", count, int(period), values.shape[1] * values.itemsize, kind.code
    )
    return (
        header + body + (struct.pack(f"{order}H", _checksum(body, order)) if kind.has("K") else b"")
    )


@cache
def _powers(bits: int) -> Floats:
    """Return the weights of a checksum's last 2^bits words."""
    if not bits:
        return np.ones(1)
    later = _powers(bits - 1)
    return np.concatenate((later * pow(65_536, len(later), _MODULUS) % _MODULUS, later))


def _checksum(body: bytes, order: str) -> int:
    """Return the words as one number in base 65,536, modulo 36,897. Blocks keep the sums exact."""
    total, words = 0, np.frombuffer(body, f"{order}u2")
    for start in range(0, len(words), 1 << 16):
        block = words[start : start + (1 << 16)]
        own = int(block.astype(np.float64) @ _powers(16)[-len(block) :])
        total = (total * pow(65_536, len(block), _MODULUS) + own) % _MODULUS
    return total
