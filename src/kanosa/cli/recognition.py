"""`kanosa recognize`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.listening import Sources
from kanosa.cli.terminal import print_json, working
from kanosa.encoder_sizes import EncoderSize


@click.command()
@options.model
@options.sources
@click.option(
    "--pause",
    type=float,
    metavar="SECONDS",
    help="The quiet that ends a live utterance. Default: 0.5 for a word, 0.8 for a sentence.",
)
@options.expecting
@options.language
@options.adapting
@options.in_turn
@click.option(
    "--alternatives", type=int, default=5, metavar="N", help="Guesses in --json. Default: 5."
)
@click.option("--lattices", is_flag=True, help="Print JSON, with each sentence's word lattice.")
@options.as_json
@options.encoder
@options.jobs
@options.cluster
def recognize(
    model: Path,
    inputs: Sequence[Path],
    mic: bool,
    device: str | None,
    rate: int | None,
    pause: float | None,
    in_turn: bool,
    lattices: bool,
    as_json: bool,
    encoder: EncoderSize | None,
    weights: Path | None,
    jobs: int | None,
    cluster: str | None,
    **expected: Any,
) -> None:
    """Say which words each recording holds, or refuse it.

    An INPUT is an audio file, a folder, a manifest, or - for standard input: a WAV file, or with
    --rate an endless stream. One that cannot be read does not stop the others, but makes the exit
    status 1.
    """
    (sources := Sources(inputs, mic, device, rate)).check(
        (sources.is_live or pause is None, "--pause goes with --mic or --rate."),
        (not (sources.is_live and in_turn), "--in-turn goes with files."),
        (not (cluster and (sources.is_live or in_turn)), "--cluster goes with files, not in turn."),
    )

    def show(name: str, result: kanosa.Result) -> None:
        if as_json or lattices:
            print_json({"audio": name} | result.as_json(lattices))
        else:
            heard = result.text or f"(no word: {result.reason})"
            tags = "".join(f"\t{{{' '.join(tag.split())}}}" for tag in result.tags or ())
            click.echo(f"{name}\t{heard}\t{result.confidence:.2f}{tags}")

    with working(sources.wants_a_bar) as progress:
        recognizer = kanosa.load(model, weights, encoder=encoder).expecting(**expected)
        if sources.is_live:
            recognizer.warm_up()
            with sources.live() as (name, rate, chunks):
                for result in recognizer.stream(rate, pause=pause).results(chunks):
                    show(name, result)
        else:
            at_once = partial(
                recognizer.recognize_all, jobs=jobs, progress=progress, cluster=cluster
            )
            hear_all = recognizer.recognize_in_turn if in_turn else at_once
            sources.from_files(hear_all, show, as_json or lattices)
