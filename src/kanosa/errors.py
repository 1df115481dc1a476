"""The one exception that means "your input is wrong", as opposed to "Kanosa is"."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class KanosaError(ValueError):
    """The input is bad. The message names the file, the cause and any fix."""


def require(condition: object, message: str) -> None:
    """Raise a KanosaError with this message unless the condition is true."""
    if not condition:
        raise KanosaError(message)


def refuse_all(problems: Sequence[str], summary: str) -> None:
    """Raise one error that lists every problem, so that they can be mended in one go."""
    if len(problems) == 1:
        raise KanosaError(problems[0])
    if problems:
        raise KanosaError("\n  ".join([f"{len(problems)} {summary}:", *problems]))


@contextmanager
def naming(culprit: object) -> Iterator[None]:
    """Put the name of the file at fault before any KanosaError raised inside."""
    try:
        yield
    except KanosaError as error:
        error.args = (f"{culprit}: {error}",)
        raise
