"""`kanosa evaluate` and `kanosa crossvalidate`, and how their results are printed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import counted, note, print_json, working
from kanosa.encoder_sizes import EncoderSize
from kanosa.errors import require
from kanosa.outputs import REPORT, require_replaceable

if TYPE_CHECKING:
    from kanosa.evaluation.refusals import RefusalStatistics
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
@options.language
@options.adapting
@options.others
@options.in_turn
@options.report
@options.as_json
@options.encoder
@options.jobs
@options.cluster
def evaluate(
    model: Path,
    corpus: Path,
    others: Sequence[Path],
    in_turn: bool,
    encoder: EncoderSize | None,
    weights: Path | None,
    report: Path | None,
    draw: Sequence[str],
    as_json: bool,
    jobs: int | None,
    cluster: str | None,
    **expected: Any,
) -> None:
    """Measure a model on recordings whose words are known.

    Untaught words, and rows of a manifest with no text, should be refused.
    """
    check_report(report, draw)
    with working() as progress:
        recognizer = kanosa.load(model, weights, encoder=encoder).expecting(**expected)
        evaluation = kanosa.evaluate(recognizer, corpus, jobs, progress, in_turn, others, cluster)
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
@options.adapting
@options.report
@options.as_json
@options.jobs
@options.cluster
def crossvalidate(
    corpus: Path, report: Path | None, draw: Sequence[str], as_json: bool, **settings: Any
) -> None:
    """Train on part of one corpus, and test on the rest."""
    check_report(report, draw)
    with working() as progress:
        evaluation = kanosa.crossvalidate(corpus, progress=progress, **settings)
    method = (*evaluation.trials, *evaluation.others)[0].recognizer.model.kind.method
    subtitle = f"{corpus}, method {method}, tested on {_SPLITS[settings['split']]}."
    present(evaluation, as_json, report, "Cross-validation", subtitle, draw)


def check_report(report: Path | None, draw: Sequence[str] = ()) -> None:
    """Refuse --report and --draw now if they would fail after the work is done."""
    require(report or not draw, "--draw needs a --report to draw in")
    if report:
        require_replaceable(report, REPORT)


def present(
    evaluation: Evaluation,
    as_json: bool,
    report: Path | None,
    title: str,
    subtitle: str,
    draw: Sequence[str] = (),
) -> None:
    """Print an evaluation, and write any report. Exit with 1 if a recording was unreadable."""
    if report:  # First, as printing ends the program if its reader has gone.
        from kanosa.evaluation.report import write_report

        write_report(evaluation, report, title, subtitle, draw)
    if as_json:
        print_json(evaluation.as_json())
    else:
        _print_summary(evaluation)
    if untaught := evaluation.untaught:
        listed = ", ".join(untaught[:_SHOWN]) + "…" * (len(untaught) > _SHOWN)
        fate = "counted as wrong" if evaluation.has_sentences else "to be refused"
        note(f"The recogniser lacks {counted(len(untaught), 'word')}, {fate}: {listed}")
    if report:
        note(f"Wrote {report}")
    for message in evaluation.unreadable:
        note(f"Error: {message}")
    if evaluation.unreadable:
        note(f"{counted(len(evaluation.unreadable), 'unreadable recording')} counted as wrong.")
        raise SystemExit(1)


def _print_summary(evaluation: Evaluation) -> None:
    # Names come last on each line: how wide Devanagari is depends on the terminal.
    if evaluation.trials:
        (_print_word_errors if evaluation.has_sentences else _print_accuracy)(evaluation)
    if evaluation.refusals:
        _print_refusals(evaluation.refusals)
    click.echo(f"{evaluation.milliseconds:.2f} ms an utterance")
    speakers = _by_speaker(evaluation)
    for line in speakers[: 2 * _SHOWN]:
        click.echo(line)
    if (rest := len(speakers) - 2 * _SHOWN) > 0:
        click.echo(f"  and {rest} more, in --json and --report")
    if evaluation.confusions:
        click.echo("\nCommonest confusions (said → heard):")
        for said, heard, times in evaluation.confusions[:_SHOWN]:
            click.echo(f"{times:>8}  {said} → {heard}")


def _print_word_errors(evaluation: Evaluation) -> None:
    errors, overall = evaluation.word_errors, evaluation.overall
    click.echo(
        f"Word error {errors.rate:.2%} ({errors.errors:,} in {counted(errors.words, 'word')}: "
        f"{errors.substitutions:,} substituted, {errors.deletions:,} deleted, "
        f"{errors.insertions:,} inserted)\n"
        f"Sentence accuracy {overall.share:.1%} ({overall.right:,} of {overall.total:,})"
    )


def _print_accuracy(evaluation: Evaluation) -> None:
    overall, (low, high) = evaluation.overall, evaluation.overall.interval
    click.echo(
        f"Accuracy {overall.share:.1%} ({overall.right} of {overall.total}; "
        f"95% interval {low:.1%} to {high:.1%})"
    )


def _print_refusals(refusals: RefusalStatistics) -> None:
    strictness, right, wrong, refused, false_accepts = refusals.outcomes
    if taught := refusals.taught:
        click.echo(
            f"Right and accepted {right / taught:.1%} at strictness {strictness:g} "
            f"({refused:,} refused, {wrong:,} wrong but accepted)"
        )
    if others := refusals.others:
        click.echo(
            f"False accepts {false_accepts / others:.1%} "
            f"({false_accepts:,} of {others:,} that should be refused)"
        )
    click.echo(f"Calibration error {refusals.calibration_error:.3f}")


def _by_speaker(evaluation: Evaluation) -> list[str]:
    """Print a heading, and return a line for each speaker."""
    if not (spread := evaluation.spread):
        return []
    if evaluation.has_sentences:
        click.echo(f"\nWord error of {len(evaluation.speakers)} speakers, the worst first:")
        worst = sorted(evaluation.speakers_word_errors.items(), key=lambda item: -item[1].rate)
        return [
            f"{own.rate:>8.1%}  {f'{own.errors}/{own.words}':>9}  {name}" for name, own in worst
        ]
    click.echo(
        f"\n{len(evaluation.speakers)} speakers, from {spread.lowest:.1%} "
        f"to {spread.highest:.1%} (standard deviation {100 * spread.deviation:.1f} points), "
        "the worst first:"
    )
    ranked = sorted(evaluation.speakers.items(), key=lambda item: item[1].share)
    return [f"{own.share:>8.1%}  {f'{own.right}/{own.total}':>9}  {name}" for name, own in ranked]
