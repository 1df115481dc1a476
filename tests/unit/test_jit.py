"""The private options of Numba that `kanosa.jit` uses still do what it uses them for."""

import re
import tempfile

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from kanosa.jit import borrowing_kernel, inlined, kernel


@pytest.fixture
def afresh(tmp_path, monkeypatch):
    """Decorates with an empty cache, which would not tell one function's options apart."""

    def decorate(decorator, function):
        monkeypatch.setattr("kanosa.jit.kernel_folder", lambda: tempfile.mkdtemp(dir=tmp_path))
        return decorator(function)

    return decorate


def identity(values):
    return values


def allocate(size):
    return np.zeros(size)[0]


def llvm_of(function):
    function.compile((numba.float64[::1],))
    code = function.inspect_llvm(function.signatures[0])
    assert "identity" in code
    return code


@pytest.mark.parametrize(
    ("decorator", "counts_references", "wrappers"),
    [
        (numba.njit, True, {"cfunc", "cpython"}),
        (kernel, True, {"cpython"}),
        (borrowing_kernel, False, {"cpython"}),
        (inlined, False, set()),
    ],
)
def test_no_needless_code_is_compiled(afresh, decorator, counts_references, wrappers):
    code = llvm_of(afresh(decorator, identity))
    assert ("NRT_incref" in code) == counts_references
    assert set(re.findall(r'(?m)^define [^@]*@"?(?:_ZN7)?(cfunc|cpython)', code)) == wrappers


@pytest.mark.parametrize("decorator", [borrowing_kernel, inlined])
def test_what_counts_no_references_cannot_make_an_array(afresh, decorator):
    with pytest.raises(TypingError, match="zeros"):
        afresh(decorator, allocate).compile((numba.int64,))


def test_a_kernel_can_make_an_array_whoever_calls_it_first(afresh):
    """Without `_nrt=True` it would take the setting of its caller."""
    allocating = afresh(kernel, allocate)
    assert numba.njit(lambda size: allocating(size), _nrt=False)(3) == 0
