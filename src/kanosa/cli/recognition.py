"""`kanosa recognize`."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import note, print_json, working
from kanosa.errors import require

if TYPE_CHECKING:
    from kanosa.corpus import Recording

Show = Callable[[str, "kanosa.Result | kanosa.KanosaError"], None]


@click.command()
@options.model
@click.argument("inputs", nargs=-1, type=options.PATH, metavar="[INPUT]...")
@click.option("--mic", is_flag=True, help="Listen to the microphone, until Ctrl-C.")
@options.device
@options.rate("Of the microphone; or, with -, of raw 16-bit mono samples on standard input.")
@click.option(
    "--pause",
    type=float,
    metavar="SECONDS",
    help="The quiet that ends a live utterance. Default: 0.5 for a word, 0.8 for a sentence.",
)
@options.expecting
@options.adapting
@options.in_turn
@click.option(
    "--alternatives", type=int, default=5, metavar="N", help="Guesses in --json. Default: 5."
)
@click.option("--lattices", is_flag=True, help="Print JSON, with each sentence's word lattice.")
@options.as_json
@options.weights
@options.jobs
def recognize(
    model: Path,
    inputs: tuple[Path, ...],
    mic: bool,
    device: str | None,
    rate: int | None,
    pause: float | None,
    in_turn: bool,
    lattices: bool,
    as_json: bool,
    weights: Path | None,
    jobs: int | None,
    **expected: Any,
) -> None:
    """Say which words each recording holds, or refuse it.

    An INPUT is an audio file, a folder, a manifest, or - for standard input: a WAV file, or with
    --rate an endless stream. One that cannot be read does not stop the others, but makes the exit
    status 1.
    """
    is_live = mic or rate is not None
    for is_sound, advice in (
        (mic != bool(inputs), "Give either an INPUT or --mic."),
        (mic or not device, "--device goes with --mic."),
        (mic or not rate or inputs == (Path("-"),), "--rate goes with --mic, or with - alone."),
        (is_live or pause is None, "--pause goes with --mic or --rate."),
        (not (is_live and in_turn), "--in-turn goes with files."),
    ):
        if not is_sound:
            raise click.UsageError(advice)

    show = partial(_show, as_json=as_json or lattices, lattices=lattices)
    # Results that reach a terminal, be it through a pipe, show the progress themselves.
    with working(not is_live and sys.stdout.seekable() and not sys.stdout.isatty()) as progress:
        recognizer = kanosa.load(model, weights).expecting(**expected)
        if mic:
            _from_microphone(recognizer, device, rate, pause, show)
        elif rate:
            _from_pipe(recognizer, rate, pause, show)
        elif in_turn:
            _from_files(recognizer.recognize_in_turn, inputs, show)
        else:
            _from_files(
                partial(recognizer.recognize_all, jobs=jobs, progress=progress), inputs, show
            )


def _show(
    name: str, outcome: "kanosa.Result | kanosa.KanosaError", as_json: bool, lattices: bool
) -> None:
    if isinstance(outcome, kanosa.KanosaError):
        note(f"Error: {outcome}")
        if as_json:
            print_json({"audio": name, "error": str(outcome)})
    elif as_json:
        print_json({"audio": name} | outcome.as_json(lattices))
    else:
        heard = outcome.text or f"(no word: {outcome.reason})"
        tags = "".join(f"\t{{{' '.join(tag.split())}}}" for tag in outcome.tags or ())
        click.echo(f"{name}\t{heard}\t{outcome.confidence:.2f}{tags}")


def _from_files(
    recognize_all: Callable[[list["Recording"]], Iterator["kanosa.Result | kanosa.KanosaError"]],
    inputs: Sequence[Path],
    show: Show,
) -> None:
    entries, failed = list(_entries(inputs)), False
    outcomes = recognize_all([e for _, e in entries if not isinstance(e, kanosa.KanosaError)])
    for name, entry in entries:
        outcome = entry if isinstance(entry, kanosa.KanosaError) else next(outcomes)
        failed |= isinstance(outcome, kanosa.KanosaError)
        show(name, outcome)
    if failed:
        raise SystemExit(1)


def _entries(inputs: Sequence[Path]) -> Iterator[tuple[str, "Recording | kanosa.KanosaError"]]:
    from kanosa.corpus import read_inputs

    for path in inputs:
        try:
            yield from ((recording.name, recording) for recording in read_inputs(path))
        except kanosa.KanosaError as error:
            yield str(path), error


def _from_microphone(
    recognizer: "kanosa.Recognizer",
    device: str | None,
    rate: int | None,
    pause: float | None,
    show: Show,
) -> None:
    from kanosa.audio.live import microphone

    recognizer.warm_up()
    with microphone(device, rate) as source:
        stream = recognizer.stream(source.rate, pause=pause)
        note("Listening. Ctrl-C stops.")
        for result in stream.results(source.chunks()):
            show("microphone", result)


def _from_pipe(recognizer: "kanosa.Recognizer", rate: int, pause: float | None, show: Show) -> None:
    from kanosa.audio.live import raw_chunks

    recognizer.warm_up()
    pipe = cast(io.BufferedReader, sys.stdin.buffer)
    require(
        pipe.peek(4)[:4] not in (b"RIFF", b"fLaC", b"OggS"),
        "standard input holds an audio file, not raw samples; leave out --rate, or send raw "
        "samples (arecord -t raw -f S16_LE, or sox ... -t s16 -c 1 -)",
    )
    for result in recognizer.stream(rate, pause=pause).results(raw_chunks(pipe)):
        show("-", result)
