"""`kanosa recognize`, `evaluate` and `crossvalidate`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import counted, note, print_json, working
from kanosa.files import require_replaceable

if TYPE_CHECKING:
    from kanosa.corpus import Recording
    from kanosa.evaluation.scores import Evaluation

_SHOWN = 10
_SPLITS = {
    "random": "a random 30% of each word's takes",
    "speakers": "30% of the speakers, held out",
    "each-speaker": "each speaker in turn, left out of training",
}


@click.command()
@options.model
@click.argument("inputs", nargs=-1, required=True, type=options.PATH, metavar="INPUT...")
@options.as_json
@options.jobs
def recognize(model: Path, inputs: tuple[Path, ...], as_json: bool, jobs: int | None) -> None:
    """Say which word each recording holds.

    An INPUT is an audio file, a folder, a manifest, or - for a WAV file on standard input. One that
    cannot be read does not stop the others, but makes the exit status 1.
    """
    failed = False
    # Results that reach a terminal, be it through a pipe, show the progress themselves.
    with working(show_bar=sys.stdout.seekable() and not sys.stdout.isatty()) as progress:
        recognizer, entries = kanosa.load(model), list(_entries(inputs))
        recordings = [entry for _, entry in entries if not isinstance(entry, kanosa.KanosaError)]
        outcomes = recognizer.recognize_all(recordings, jobs, progress)
        for name, entry in entries:
            outcome = entry if isinstance(entry, kanosa.KanosaError) else next(outcomes)
            if isinstance(outcome, kanosa.KanosaError):
                failed = True
                note(f"Error: {outcome}")
                if as_json:
                    print_json({"audio": name, "error": str(outcome)})
            elif as_json:
                print_json({"audio": name} | outcome.as_json())
            else:
                heard = outcome.text or f"(no word: {outcome.reason})"
                click.echo(f"{name}\t{heard}\t{outcome.confidence:.2f}")
    if failed:
        raise SystemExit(1)


def _entries(inputs: Sequence[Path]) -> Iterator[tuple[str, "Recording | kanosa.KanosaError"]]:
    from kanosa.corpus import read_inputs

    for path in inputs:
        try:
            yield from ((recording.name, recording) for recording in read_inputs(path))
        except kanosa.KanosaError as error:
            yield str(path), error


@click.command()
@options.model
@options.corpus
@options.report
@options.as_json
@options.jobs
def evaluate(
    model: Path, corpus: Path, report: Path | None, as_json: bool, jobs: int | None
) -> None:
    """Measure a model on recordings whose words are known."""
    check_report(report)
    with working() as progress:
        evaluation = kanosa.evaluate(kanosa.load(model), corpus, jobs, progress)
    present(evaluation, as_json, report, f"Evaluation of {model.name}", f"Tested on {corpus}.")


@click.command()
@options.corpus
@click.option(
    "--split",
    type=click.Choice(list(_SPLITS)),
    default="random",
    show_default=True,
    help="Test on " + "; on ".join(_SPLITS.values()) + ".",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Draw another split.")
@options.training
@options.report
@options.as_json
@options.jobs
def crossvalidate(corpus: Path, report: Path | None, as_json: bool, **settings: Any) -> None:
    """Train on part of one corpus, and test on the rest."""
    check_report(report)
    with working() as progress:
        evaluation = kanosa.crossvalidate(corpus, progress=progress, **settings)
    subtitle = f"{corpus}, method {settings['method']}, tested on {_SPLITS[settings['split']]}."
    present(evaluation, as_json, report, "Cross-validation", subtitle)


def check_report(report: Path | None) -> None:
    if report:
        require_replaceable(report, ".html", ".htm")


def present(evaluation: "Evaluation", as_json: bool, report: Path | None, *titles: str) -> None:
    if report:  # First, as printing ends the program if its reader has gone.
        from kanosa.evaluation.report import write_report

        write_report(evaluation, report, *titles)
    if as_json:
        print_json(evaluation.as_json())
    else:
        _print_summary(evaluation)
    if untaught := evaluation.untaught:
        listed = ", ".join(untaught[:_SHOWN]) + "…" * (len(untaught) > _SHOWN)
        note(f"The model lacks {counted(len(untaught), 'word')}, counted as wrong: {listed}")
    if report:
        note(f"Wrote {report}")
    for message in evaluation.unreadable:
        note(f"Error: {message}")
    if evaluation.unreadable:
        note(f"The figures leave out {counted(len(evaluation.unreadable), 'recording')}.")
        raise SystemExit(1)


def _print_summary(evaluation: "Evaluation") -> None:
    # Names come last on each line: how wide Devanagari is depends on the terminal.
    overall, (low, high) = evaluation.overall, evaluation.overall.interval
    click.echo(
        f"Accuracy {overall.share:.1%} ({overall.right} of {overall.total}; "
        f"95% interval {low:.1%} to {high:.1%})\n{evaluation.milliseconds:.2f} ms an utterance"
    )
    if spread := evaluation.spread:
        click.echo(
            f"\n{len(evaluation.speakers)} speakers, from {spread.lowest:.1%} "
            f"to {spread.highest:.1%} (standard deviation {100 * spread.deviation:.1f} points), "
            "the worst first:"
        )
        ranked = sorted(evaluation.speakers.items(), key=lambda item: item[1].share)
        for name, accuracy in ranked[: 2 * _SHOWN]:
            click.echo(f"{accuracy.share:>8.1%}  {f'{accuracy.right}/{accuracy.total}':>9}  {name}")
        if (rest := len(ranked) - 2 * _SHOWN) > 0:
            click.echo(f"  and {rest} more, in --json and --report")
    if evaluation.confusions:
        click.echo("\nCommonest confusions (said → heard):")
        for said, heard, times in evaluation.confusions[:_SHOWN]:
            click.echo(f"{times:>8}  {said} → {heard}")
