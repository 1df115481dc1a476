"""Errors and warnings under HTK's numbers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kanosa.errors import KanosaError


class HtkError(KanosaError):
    """Bad input, with the number that HTK gives to that error."""

    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.number = number


def check(condition: object, number: int, message: str) -> None:
    """Raise an HtkError with this number and message unless the condition is true."""
    if not condition:
        raise HtkError(number, message)


@contextmanager
def numbered(number: int) -> Iterator[None]:
    """Give that number to any of the core's errors that are raised inside."""
    try:
        yield
    except HtkError:
        raise
    except KanosaError as error:
        raise HtkError(number, str(error)) from error


def warn(number: int, message: str) -> None:
    """Print a warning on standard error, in HTK's form."""
    print(f" WARNING [-{number}]  {message}", file=sys.stderr)


def note(message: str) -> None:
    """Print a remark that has no number in HTK, on standard error."""
    print(message, file=sys.stderr)
