"""`kanosa check`, which lists the problems of a corpus."""

from pathlib import Path

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import counted, working


@click.command()
@options.corpus
@options.speech
@options.jobs
def check(corpus: Path, speech: str | None, jobs: int | None) -> None:
    """List every problem of a corpus, before training.

    The exit status is 1 if any of them would stop training.
    """
    with working() as progress:
        recordings, seconds, rates, problems, _, connected = kanosa.check(
            corpus, jobs, progress, speech
        )
    errors = [problem for problem in problems if problem.stops_training]
    warnings = [problem for problem in problems if not problem.stops_training]
    for severity, group in (("error", errors), ("warning", warnings)):
        for problem in group:
            click.echo(f"{severity}: {problem.message}")

    words, speakers = {r.text for r in recordings}, {r.speaker for r in recordings} - {""}
    by = f" by {counted(len(speakers), 'speaker')}" if speakers else ""
    at = f" at {', '.join(map(str, rates))} Hz" if rates else ""
    texts = counted(len(words), "sentence" if connected else "word")
    size = f"{counted(len(recordings), 'recording')} of {texts}"
    click.echo(f"{size}{by}: {seconds:,.0f} s{at}.")
    tally = f"{counted(len(errors), 'error')} and {counted(len(warnings), 'warning')}."
    click.echo(tally if problems else "No problems found.")
    if errors:
        raise SystemExit(1)
