"""`kanosa demo`."""

from pathlib import Path

import click

import kanosa
from kanosa.cli.evaluation import check_report, present
from kanosa.cli.terminal import note, working

SAMPLE = Path(kanosa.__file__).parent / "sample"
_REPORT = Path("kanosa-demo.html")
_NEXT_STEPS = """
Synthetic voices are easier than people. To teach your own words, in any language:

  1. Record each word three times or more, in a folder of its name:
       my-words/होय/1.wav  my-words/होय/2.wav  …  my-words/नाही/1.wav  …
  2. kanosa check my-words
  3. kanosa train my-words -o words.kanosa
  4. kanosa recognize words.kanosa new-recording.wav"""


@click.command()
def demo() -> None:
    """Train and test on bundled Marathi words, offline.

    The speech is synthetic, made with espeak-ng. The report goes into the current folder.
    """
    check_report(_REPORT)
    note("Training on synthetic Marathi speech, made with espeak-ng.")
    with working() as progress:
        model = kanosa.train(SAMPLE / "train.csv", method="gmm", progress=progress)
        evaluation = kanosa.evaluate(model, SAMPLE / "test.csv", progress=progress)
    learnt = f"{len(model.words)} words from {sum(model.takes.values())} synthetic recordings"
    tested = f"tested on {len(evaluation.speakers)} synthetic voices that it had not heard"
    click.echo(f"Learnt {learnt}: {', '.join(model.words)}\nThen {tested}.\n")
    present(
        evaluation, False, _REPORT, "Kanosa demo: Marathi words", f"Learnt {learnt}, then {tested}."
    )
    click.echo(_NEXT_STEPS)
