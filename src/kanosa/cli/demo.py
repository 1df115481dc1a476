"""`kanosa demo`, which trains and tests on bundled recordings."""

from pathlib import Path

import click

import kanosa
from kanosa.cli.evaluation import check_report, present
from kanosa.cli.terminal import note, working

SAMPLE = Path(kanosa.__file__).parent / "sample"
_REPORT = Path("kanosa-demo.html")
_NEXT_STEPS = """
Synthetic voices are easier than people. To teach your own words, in any language:

  kanosa record my-words होय नाही "दिवा चालू"
  kanosa train my-words -o words.kanosa
  kanosa recognize words.kanosa --mic

That uses the large encoder, which is downloaded once (1 GB). With --encoder small, as in this demo,
it needs no download and is many times faster, but understands other voices less well."""


@click.command()
def demo() -> None:
    """Train and test on bundled Marathi words, offline.

    The speech is synthetic, made with espeak-ng. The report goes into the current folder.
    """
    check_report(_REPORT)
    note("Training on synthetic Marathi speech, made with espeak-ng.")
    with working() as progress:
        model = kanosa.train(SAMPLE / "train.csv", encoder="small", progress=progress)
        evaluation = kanosa.evaluate(model, SAMPLE / "test.csv", progress=progress)
    learnt = f"{len(model.words)} words from {sum(model.takes.values())} synthetic recordings"
    tested = f"tested on {len(evaluation.speakers)} synthetic voices that it had not heard"
    click.echo(f"Learnt {learnt}: {', '.join(model.words)}\nThen {tested}.\n")
    present(
        evaluation, False, _REPORT, "Kanosa demo: Marathi words", f"Learnt {learnt}, then {tested}."
    )
    click.echo(_NEXT_STEPS)
