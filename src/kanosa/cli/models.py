"""`kanosa train` and `kanosa info`."""

from pathlib import Path
from typing import Any

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import counted, note, print_json, working
from kanosa.files import require_replaceable


@click.command()
@options.corpus
@click.option(
    "-o", "--output", type=options.PATH, required=True, metavar="MODEL", help="The file to write."
)
@options.training
@options.jobs
def train(corpus: Path, output: Path, **settings: Any) -> None:
    """Train a model on recordings of single words.

    CORPUS is a folder with a subfolder for each word, a CSV or TSV manifest with the columns
    audio and text, or a Kaldi data directory.
    """
    require_replaceable(output, ".kanosa")
    with working() as progress:
        model = kanosa.train(corpus, progress=progress, **settings)
    model.save(output)
    takes = counted(sum(model.takes.values()), "recording")
    note(f"Wrote {output}: {counted(len(model.words), 'word')} from {takes}, at {model.rate} Hz.")


@click.command()
@options.model
@options.as_json
def info(model: Path, as_json: bool) -> None:
    """Describe a model: its method, size and words."""
    from kanosa.model.summary import summarise

    summary = summarise(model)
    if as_json:
        print_json(summary)
        return
    takes = summary.pop("takes")
    for name, value in summary.items():
        click.echo(f"{name.replace('_', ' '):<16}{value}")
    click.echo("\ntakes  word")
    for word, count in takes.items():
        click.echo(f"{count:>5}  {word}")
