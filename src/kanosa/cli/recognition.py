"""`kanosa recognize`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import note, print_json, working

if TYPE_CHECKING:
    from kanosa.corpus import Recording


@click.command()
@options.model
@click.argument("inputs", nargs=-1, required=True, type=options.PATH, metavar="INPUT...")
@options.expecting
@options.in_turn
@click.option(
    "--alternatives", type=int, default=5, metavar="N", help="Guesses in --json. Default: 5."
)
@click.option("--lattices", is_flag=True, help="Print JSON, with each sentence's word lattice.")
@options.as_json
@options.jobs
def recognize(
    model: Path,
    inputs: tuple[Path, ...],
    in_turn: bool,
    lattices: bool,
    as_json: bool,
    jobs: int | None,
    **expected: Any,
) -> None:
    """Say which words each recording holds.

    An INPUT is an audio file, a folder, a manifest, or - for a WAV file on standard input. One that
    cannot be read does not stop the others, but makes the exit status 1.
    """
    failed, as_json = False, as_json or lattices
    # Results that reach a terminal, be it through a pipe, show the progress themselves.
    with working(show_bar=sys.stdout.seekable() and not sys.stdout.isatty()) as progress:
        recognizer, entries = kanosa.load(model).expecting(**expected), list(_entries(inputs))
        recordings = [entry for _, entry in entries if not isinstance(entry, kanosa.KanosaError)]
        if in_turn:
            outcomes = recognizer.recognize_in_turn(recordings)
        else:
            outcomes = recognizer.recognize_all(recordings, jobs, progress)
        for name, entry in entries:
            outcome = entry if isinstance(entry, kanosa.KanosaError) else next(outcomes)
            if isinstance(outcome, kanosa.KanosaError):
                failed = True
                note(f"Error: {outcome}")
                if as_json:
                    print_json({"audio": name, "error": str(outcome)})
            elif as_json:
                print_json({"audio": name} | outcome.as_json(lattices))
            else:
                heard = outcome.text or f"(no word: {outcome.reason})"
                tags = "".join(f"\t{{{' '.join(tag.split())}}}" for tag in outcome.tags or ())
                click.echo(f"{name}\t{heard}\t{outcome.confidence:.2f}{tags}")
    if failed:
        raise SystemExit(1)


def _entries(inputs: Sequence[Path]) -> Iterator[tuple[str, "Recording | kanosa.KanosaError"]]:
    from kanosa.corpus import read_inputs

    for path in inputs:
        try:
            yield from ((recording.name, recording) for recording in read_inputs(path))
        except kanosa.KanosaError as error:
            yield str(path), error
