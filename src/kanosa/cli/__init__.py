"""The command line. It only translates: commands import the library late, so that help is quick."""

import atexit
import gc
import io
import os
import signal
import sys
from pathlib import Path
from types import FrameType

import click

import kanosa
from kanosa.cli import (
    alignment,
    corpora,
    demo,
    evaluation,
    htk,
    models,
    recognition,
    recording,
    spotting,
    stories,
)
from kanosa.cli.terminal import note
from kanosa.htk import tool_named
from kanosa.process import tune_for_batches

_INTERRUPTED = 128 + signal.SIGINT
_COMMANDS = (
    demo.demo,
    recording.record,
    corpora.check,
    models.train,
    recognition.recognize,
    spotting.spot,
    models.add,
    models.remove,
    models.adapt,
    evaluation.evaluate,
    evaluation.crossvalidate,
    alignment.align,
    models.lm,
    models.info,
    models.carry_weights,
    stories.story,
    stories.studio,
    spotting.serve,
    htk.htk,
)


class _MainGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order in which people need them.

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # As after `| head`: click leaves quietly.
        except (kanosa.KanosaError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            note("Interrupted.")
            ctx.exit(_INTERRUPTED)


@click.group(
    cls=_MainGroup, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(kanosa.__version__, prog_name="kanosa")
def cli() -> None:
    """Teach a small speech recogniser your own words, in any language. Start with: kanosa demo"""


def _stop_if_interrupted(unraisable: sys.UnraisableHookArgs) -> None:
    """Exit on a Ctrl-C that lands in a compiler's callback, which no exception can leave."""
    if unraisable.exc_type is KeyboardInterrupt:
        note("\x1b[?25h\nInterrupted.")  # The progress bar hid the cursor.
        os._exit(_INTERRUPTED)
    sys.__unraisablehook__(unraisable)


def _as_if_interrupted(_number: int, frame: FrameType | None) -> None:
    """Treat SIGTERM as Ctrl-C, so that no draft file is left, and a server shuts down in order."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def main() -> None:
    """Set up the process, and run the command that its arguments name."""
    atexit.register(gc.freeze)  # Or Python would look through all of Numba as it leaves.
    sys.unraisablehook = _stop_if_interrupted
    tune_for_batches()
    signal.signal(signal.SIGTERM, _as_if_interrupted)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # On Windows, HTK's launchers are copies of this program under the tools' names.
    tool = tool_named(Path(sys.argv[0]).name)
    arguments = ["htk", tool, *sys.argv[1:]] if tool else sys.argv[1:]
    # Left to click, Windows would have * and % expanded in words and in HTK's patterns too.
    cli(arguments, prog_name="kanosa", windows_expand_args=False)
