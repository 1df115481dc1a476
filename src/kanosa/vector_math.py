"""exp and log for kernels, as polynomials: a call into libm keeps a loop from vectorising."""

import math
from typing import Any

import numpy as np

from kanosa.jit import inlined

_LN2 = math.log(2)
# Taylor coefficients, the highest first: as many as each precision can show within ±ln(2) / 2.
_SERIES_32 = tuple(np.float32(1 / math.factorial(n)) for n in range(5, -1, -1))
_SERIES_64 = tuple(1 / math.factorial(n) for n in range(12, -1, -1))


@inlined
def _polynomial(x: Any, coefficients: tuple[Any, ...]) -> Any:
    total = coefficients[0]
    for index in range(1, len(coefficients)):
        total = total * x + coefficients[index]
    return total


@inlined
def exp(x: Any) -> Any:
    """Return e^x for x <= 0, in the precision of x. What would underflow is tiny, and not 0.

    With k the whole number nearest to x / ln 2, e^x = 2^k * e^(x - k ln 2). The first factor is
    built from its bits, and the second is a Taylor series.
    """
    if isinstance(x, np.float32):
        x = max(x, np.float32(-80))
        whole = np.rint(x * np.float32(1 / _LN2))
        power_of_two = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
        return _polynomial(x - whole * np.float32(_LN2), _SERIES_32) * power_of_two
    x = max(x, -700.0)
    whole = np.rint(x / _LN2)
    power_of_two = np.int64((np.int32(whole) + 1023) << 52).view(np.float64)
    return _polynomial(x - whole * _LN2, _SERIES_64) * power_of_two


@inlined
def log(x: Any) -> Any:
    """Return ln x for finite x > 0. In float32 it is the exponent's bits plus a series.

    With x = m * 2^k and z = (m - 1) / (m + 1), ln x = k ln 2 + 2 (z + z^3 / 3 + z^5 / 5 + ...).
    """
    if not isinstance(x, np.float32):
        return np.log(x)
    bits = np.float32(x).view(np.int32)
    exponent = np.int32((bits - 0x3F3504F3) >> 23)  # Leaves a mantissa between √½ and √2.
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    z = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    series = np.float32(2) + z * z * (np.float32(2 / 3) + z * z * np.float32(2 / 5))
    return np.float32(exponent) * np.float32(_LN2) + z * series
