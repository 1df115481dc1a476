"""`kanosa evaluate` and `crossvalidate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import counted, note, print_json, working
from kanosa.errors import require
from kanosa.files import require_replaceable

if TYPE_CHECKING:
    from kanosa.evaluation.scores import Evaluation

_SHOWN = 10
_SPLITS = {
    "random": "a random 30% of the sentences, or of each word's takes",
    "speakers": "30% of the speakers, held out",
    "each-speaker": "each speaker in turn, left out of training",
}


@click.command()
@options.model
@options.corpus
@options.expecting
@options.in_turn
@options.report
@options.as_json
@options.jobs
def evaluate(
    model: Path,
    corpus: Path,
    in_turn: bool,
    report: Path | None,
    draw: Sequence[str],
    as_json: bool,
    jobs: int | None,
    **expected: Any,
) -> None:
    """Measure a model on recordings whose words are known."""
    check_report(report, draw)
    with working() as progress:
        recognizer = kanosa.load(model).expecting(**expected)
        evaluation = kanosa.evaluate(recognizer, corpus, jobs, progress, in_turn)
    present(
        evaluation, as_json, report, f"Evaluation of {model.name}", f"Tested on {corpus}.", draw
    )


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
@options.expecting
@options.report
@options.as_json
@options.jobs
def crossvalidate(
    corpus: Path, report: Path | None, draw: Sequence[str], as_json: bool, **settings: Any
) -> None:
    """Train on part of one corpus, and test on the rest."""
    check_report(report, draw)
    with working() as progress:
        evaluation = kanosa.crossvalidate(corpus, progress=progress, **settings)
    subtitle = f"{corpus}, method {settings['method']}, tested on {_SPLITS[settings['split']]}."
    present(evaluation, as_json, report, "Cross-validation", subtitle, draw)


def check_report(report: Path | None, draw: Sequence[str] = ()) -> None:
    require(report or not draw, "--draw needs a --report to draw in")
    if report:
        require_replaceable(report, ".html", ".htm")


def present(
    evaluation: "Evaluation",
    as_json: bool,
    report: Path | None,
    title: str,
    subtitle: str,
    draw: Sequence[str] = (),
) -> None:
    if report:  # First, as printing ends the program if its reader has gone.
        from kanosa.evaluation.report import write_report

        write_report(evaluation, report, title, subtitle, draw)
    if as_json:
        print_json(evaluation.as_json())
    else:
        _print_summary(evaluation)
    if untaught := evaluation.untaught:
        listed = ", ".join(untaught[:_SHOWN]) + "…" * (len(untaught) > _SHOWN)
        note(f"The recogniser lacks {counted(len(untaught), 'word')}, counted as wrong: {listed}")
    if report:
        note(f"Wrote {report}")
    for message in evaluation.unreadable:
        note(f"Error: {message}")
    if evaluation.unreadable:
        note(f"{counted(len(evaluation.unreadable), 'unreadable recording')} counted as wrong.")
        raise SystemExit(1)


def _print_summary(evaluation: "Evaluation") -> None:
    # Names come last on each line: how wide Devanagari is depends on the terminal.
    speakers = (
        _print_word_errors(evaluation) if evaluation.has_sentences else _print_accuracy(evaluation)
    )
    for line in speakers[: 2 * _SHOWN]:
        click.echo(line)
    if (rest := len(speakers) - 2 * _SHOWN) > 0:
        click.echo(f"  and {rest} more, in --json and --report")
    if evaluation.confusions:
        click.echo("\nCommonest confusions (said → heard):")
        for said, heard, times in evaluation.confusions[:_SHOWN]:
            click.echo(f"{times:>8}  {said} → {heard}")


def _print_word_errors(evaluation: "Evaluation") -> list[str]:
    """Returns a line for each speaker."""
    errors, overall = evaluation.word_errors, evaluation.overall
    click.echo(
        f"Word error {errors.rate:.2%} ({errors.errors:,} in {counted(errors.words, 'word')}: "
        f"{errors.substitutions:,} substituted, {errors.deletions:,} deleted, "
        f"{errors.insertions:,} inserted)\n"
        f"Sentence accuracy {overall.share:.1%} ({overall.right:,} of {overall.total:,})\n"
        f"{evaluation.milliseconds:.2f} ms an utterance"
    )
    if not evaluation.spread:
        return []
    click.echo(f"\nWord error of {len(evaluation.speakers)} speakers, the worst first:")
    ranked = sorted(evaluation.speakers_word_errors.items(), key=lambda item: -item[1].rate)
    return [f"{own.rate:>8.1%}  {f'{own.errors}/{own.words}':>9}  {name}" for name, own in ranked]


def _print_accuracy(evaluation: "Evaluation") -> list[str]:
    """Returns a line for each speaker."""
    overall, (low, high) = evaluation.overall, evaluation.overall.interval
    click.echo(
        f"Accuracy {overall.share:.1%} ({overall.right} of {overall.total}; "
        f"95% interval {low:.1%} to {high:.1%})\n{evaluation.milliseconds:.2f} ms an utterance"
    )
    if not (spread := evaluation.spread):
        return []
    click.echo(
        f"\n{len(evaluation.speakers)} speakers, from {spread.lowest:.1%} "
        f"to {spread.highest:.1%} (standard deviation {100 * spread.deviation:.1f} points), "
        "the worst first:"
    )
    ranked = sorted(evaluation.speakers.items(), key=lambda item: item[1].share)
    return [f"{own.share:>8.1%}  {f'{own.right}/{own.total}':>9}  {name}" for name, own in ranked]
