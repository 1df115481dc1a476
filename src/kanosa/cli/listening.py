"""Where a command's sound comes from: files, the microphone, or raw samples on standard input."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import click

from kanosa.cli.terminal import note, print_json
from kanosa.errors import KanosaError, require

if TYPE_CHECKING:
    from kanosa.arrays import Floats
    from kanosa.corpus import Recording


class Sources(NamedTuple):
    """The values of the options that say where sound comes from."""

    inputs: Sequence[Path]
    mic: bool
    device: str | None
    rate: int | None

    @property
    def is_live(self) -> bool:
        """Whether the sound is a stream, from the microphone or as raw samples."""
        return self.mic or self.rate is not None

    @property
    def wants_a_bar(self) -> bool:
        """Whether results go to a file. On a terminal or a pipe they show progress themselves."""
        return not self.is_live and sys.stdout.seekable() and not sys.stdout.isatty()

    def check(self, *more: tuple[object, str]) -> None:
        """Refuse options that clash, and any more (condition, advice) whose condition is false."""
        is_piped = tuple(self.inputs) == (Path("-"),)
        for is_sound, advice in (
            (self.mic != bool(self.inputs), "Give either an INPUT or --mic."),
            (self.mic or not self.device, "--device goes with --mic."),
            (self.mic or not self.rate or is_piped, "--rate goes with --mic, or with - alone."),
            *more,
        ):
            if not is_sound:
                raise click.UsageError(advice)

    @contextmanager
    def live(self) -> Iterator[tuple[str, int, Iterator[Floats]]]:
        """Open the stream, and give a name for it, its rate and its chunks."""
        from kanosa.audio.live import microphone, raw_chunks

        if self.mic:
            with microphone(self.device, self.rate) as source:
                note("Listening. Ctrl-C stops.")
                yield "microphone", source.rate, source.chunks()
            return
        pipe = cast(io.BufferedReader, sys.stdin.buffer)
        require(
            pipe.peek(4)[:4] not in (b"RIFF", b"fLaC", b"OggS"),
            "standard input holds an audio file, not raw samples; leave out --rate, or send raw "
            "samples (arecord -t raw -f S16_LE, or sox ... -t s16 -c 1 -)",
        )
        yield "-", cast(int, self.rate), raw_chunks(pipe)

    def from_files[Found](
        self,
        hear_all: Callable[[list[Recording]], Iterator[Found | KanosaError]],
        show: Callable[[str, Found], None],
        as_json: bool,
    ) -> None:
        """Show each input's result or error in order, and exit with 1 if any had an error."""
        entries, failed = list(self._entries()), False
        outcomes = hear_all([entry for _, entry in entries if not isinstance(entry, KanosaError)])
        for name, entry in entries:
            outcome = entry if isinstance(entry, KanosaError) else next(outcomes)
            if not isinstance(outcome, KanosaError):
                show(name, outcome)
                continue
            failed = True
            note(f"Error: {outcome}")
            if as_json:
                print_json({"audio": name, "error": str(outcome)})
        if failed:
            raise SystemExit(1)

    def _entries(self) -> Iterator[tuple[str, Recording | KanosaError]]:
        from kanosa.corpus import read_inputs

        for path in self.inputs:
            try:
                yield from ((recording.name, recording) for recording in read_inputs(path))
            except KanosaError as error:
                yield str(path), error
