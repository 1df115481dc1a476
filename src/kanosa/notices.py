"""Warnings that list what they are about, and that are not repeated within one piece of work."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MOST_SHOWN = 20
"""The limit for a warning whose list can be as long as a corpus or a vocabulary."""
_given = ContextVar[set[tuple[str, str]] | None]("given", default=None)


def warn(log: logging.Logger, heading: str, lines: Iterable[str], most: int | None = None) -> None:
    """Log a heading with each line below it, up to `most` of them. With no lines, log nothing."""
    given = _given.get()
    new = [line for line in lines if given is None or (heading, line) not in given]
    if given is not None:
        given.update((heading, line) for line in new)
    if most and len(new) > most:
        new[most:] = [f"and {len(new) - most:,} more"]
    if new:
        log.warning("\n  ".join([f"{heading}:", *new]))


@contextmanager
def without_repeats() -> Iterator[None]:
    """Have `warn` give each line once, as when every fold of a corpus meets the same faults."""
    with _given.set(set()):
        yield
