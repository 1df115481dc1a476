"""Errors and warnings under HTK's numbers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kanosa.errors import KanosaError


class HtkError(KanosaError):
    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.number = number


def check(condition: object, number: int, message: str) -> None:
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
    print(f" WARNING [-{number}]  {message}", file=sys.stderr)


def note(message: str) -> None:
    print(message, file=sys.stderr)
