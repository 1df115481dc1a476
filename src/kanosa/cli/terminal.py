"""Notes and progress, which go to standard error; results go to standard output."""

import json
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from kanosa.workers import Progress

_LOG_EVERY_SECONDS = 5
_COMPILING = "Compiling the parts that this computer has not yet used. They are kept for next time."
_COMPILING_AGAIN = (
    "Compiling, as on every run, since no folder can keep the result. "
    "Set NUMBA_CACHE_DIR to one that you can write to."
)


def note(text: str) -> None:
    """Print a line that is no result, on standard error."""
    click.echo(text, file=sys.stderr)


def print_json(value: object) -> None:
    """Print a value as one line of JSON, on standard output."""
    click.echo(json.dumps(value, ensure_ascii=False), file=sys.stdout)


def printable(text: str) -> str:
    """Replace control characters by spaces: another person's text must not steer the terminal."""
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", " ", text)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as "1 word" or "1,200 words"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


@contextmanager
def working(show_bar: bool = True) -> Iterator[Progress]:
    """Show progress: as a bar on a terminal, and otherwise as a line now and then."""
    with announcing_compilation():
        if not (show_bar and sys.stderr.isatty()):
            yield _progress_lines()
            return

        from rich import console, progress

        columns = (progress.TextColumn("{task.description}"), progress.BarColumn())
        bar = progress.Progress(
            *columns,
            progress.TaskProgressColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        task = bar.add_task("")

        def report(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total)
            bar.start()  # Not sooner: a download comes first, with a bar of its own.

        try:
            yield report
        finally:
            bar.stop()


def _progress_lines() -> Progress:
    last = time.monotonic()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > _LOG_EVERY_SECONDS:
            note(f"{stage}: {done / total:.0%}")
            last = time.monotonic()

    return report


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain the wait, once, if Numba starts to compile within the context."""
    from numba.core import event

    from kanosa.kernel_cache import kernel_folder

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                note(_COMPILING if kernel_folder() else _COMPILING_AGAIN)
            self.announced = True

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
