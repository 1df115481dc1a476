"""`kanosa train`, `add`, `remove`, `adapt`, `lm`, `info` and `weights`."""

from pathlib import Path
from typing import Any

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import counted, note, print_json, working
from kanosa.encoder_sizes import EncoderSize, chosen_encoder, require_encoder
from kanosa.errors import naming
from kanosa.outputs import MODEL, require_replaceable, revising
from kanosa.process import returning_freed_memory


@click.command()
@options.corpus
@options.output("MODEL", "The file to write.")
@options.training
@options.jobs
@options.cluster
def train(corpus: Path, output: Path, **settings: Any) -> None:
    """Train a model on recordings of words or sentences.

    CORPUS is a folder with a subfolder for each word or a .txt file for each recording, a CSV or
    TSV manifest with the columns audio and text, or a Kaldi data directory. If a long training is
    interrupted, the same command goes on from where it was.
    """
    require_replaceable(output, MODEL)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    with working() as progress, returning_freed_memory():
        model = kanosa.train(corpus, progress=progress, checkpoint=checkpoint, **settings)
    model.save(output)
    checkpoint.unlink(missing_ok=True)
    said = sum(model.takes.values())
    takes = f"{said:,} spoken words" if model.model.ngram else counted(said, "recording")
    words = counted(len(model.words), "word") + " in phones" * bool(model.model.g2p)
    note(f"Wrote {output}: {words} from {takes}{_others(model)}, at {model.rate} Hz.")


def _others(recognizer: kanosa.Recognizer) -> str:
    count = len(recognizer.model.inventory.counter_examples)
    return f", and {counted(count, 'other')} to refuse" if count else ""


@click.command()
@options.model
@options.corpus
@options.output("MODEL", "The file to write.")
@click.option(
    "--method",
    type=click.Choice(["cmllr", "mllr", "shift", "map"], case_sensitive=False),
    help="Use this one alone. Default: those that suit the model and the amount of speech.",
)
@options.expecting
@options.language
@options.encoder
@options.jobs
def adapt(
    model: Path,
    corpus: Path,
    output: Path,
    method: str | None,
    encoder: EncoderSize | None,
    weights: Path | None,
    jobs: int | None,
    **expected: Any,
) -> None:
    """Make a model personal, or teach the model any a language.

    For a personal model, CORPUS holds a few recordings of one speaker. Those with no text are
    recognised first. The rest are held out in turn, as a check.

    For a language, it holds some minutes of transcribed sentences by a few speakers:

    kanosa adapt any sentences --language mr -o marathi.kanosa
    """
    from kanosa.training.language_adaptation import LanguageAdaptation

    with revising(model, output), working() as progress:
        recognizer = kanosa.load(model, weights, encoder=encoder).expecting(**expected)
        personal = recognizer.adapt(corpus, method=method, jobs=jobs, progress=progress)
        personal.save(output)
    assert personal.adaptation
    if isinstance(taught := personal.adaptation, LanguageAdaptation):
        source = (
            f"{counted(taught.recordings, 'recording')} by {counted(taught.speakers, 'speaker')}"
        )
        minutes = f"{taught.seconds / 60:.1f} minutes of speech"
        note(f"Wrote {output}: the language {taught.language}, from {source} ({minutes}).")
        return
    steps, warp, recordings, seconds, held_out = taught
    if ways := ", ".join([f"a warp of {warp}"] * (warp not in (None, 1)) + steps):
        source = f"{counted(recordings, 'recording')} ({seconds:.1f} s)"
        note(f"Wrote {output}: adapted by {ways}, to {source}.")
    else:
        note(f"Wrote {output}: not adapted, as every way did harm.")
    if held_out:
        words, before, after = held_out
        note(f"Errors in {words:,} words, held out in turn: {before:,} before, {after:,} after.")
    else:
        note("It could not be checked: that needs three recordings with their text.")


@click.command()
@options.model
@click.argument("corpus", type=options.PATH, required=False)
@options.output("MODEL", "The file to write. It may be the same.")
@options.teaching
@options.language
@options.jobs
def add(
    model: Path,
    corpus: Path | None,
    output: Path,
    encoder: EncoderSize | None,
    weights: Path | None,
    **settings: Any,
) -> None:
    """Teach a model more words, or more takes of its words.

    The recordings that it was trained on are not needed.
    """
    with revising(model, output), working() as progress:
        old = kanosa.load(model, weights, encoder=encoder)
        new = old.add(corpus, progress=progress, **settings)
        new.save(output)
    takes = counted(sum(new.takes.values()) - sum(old.takes.values()), "more take")
    words = f"{counted(len(new.words), 'word')} ({len(new.words) - len(old.words):,} new)"
    note(f"Wrote {output}: {words}, with {takes}{_others(new)}.")


@click.command()
@options.model
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@options.output("MODEL", "The file to write. It may be the same.")
def remove(model: Path, words: tuple[str, ...], output: Path) -> None:
    """Take words out of a model."""
    with revising(model, output):
        (smaller := kanosa.load(model).remove(*words)).save(output)
    note(f"Wrote {output}: {counted(len(smaller.words), 'word')}.")


@click.command()
@options.corpus
@options.output("FILE.arpa", "The file to write.")
@click.option(
    "--order", type=int, default=3, show_default=True, help="2 for a bigram, 3 for a trigram."
)
@click.option(
    "--words", type=options.PATH, metavar="FILE", help="More words, which the text may lack."
)
def lm(corpus: Path, output: Path, order: int, words: Path | None) -> None:
    """Estimate an n-gram from transcripts or plain text.

    CORPUS may also be a text file. A sentence ends with its line, or at its full stop.
    """
    ngram = kanosa.lm(corpus, output, order, words or ())
    sizes = (counted(len(each.grams), f"{n}-gram") for n, each in enumerate(ngram.orders[1:], 2))
    note(f"Wrote {output}: {', '.join([counted(len(ngram.words) - 2, 'word'), *sizes])}.")


@click.command()
@options.model
@options.as_json
@options.encoder_size
def info(model: Path, as_json: bool, encoder: EncoderSize | None) -> None:
    """Describe a model: its method, size and words."""
    from kanosa.model.bundled import located
    from kanosa.model.summary import summarise

    summary = summarise(located(model, chosen_encoder(encoder, None)))
    with naming(model):
        require_encoder(encoder, summary.get("encoder"))
    if as_json:
        print_json(summary)
        return
    takes = summary.pop("takes")
    for name, value in summary.items():
        click.echo(f"{name.replace('_', ' '):<16}{value}")
    if takes:
        click.echo("\ntakes  word")
    for word, count in takes.items():
        click.echo(f"{count:>5}  {word}")


@click.command("weights")
@click.argument("folder", type=options.PATH)
@options.weights
def carry_weights(folder: Path, weights: Path | None) -> None:
    """Copy the large encoder, for a computer that is offline.

    It writes one file of 80 MB into FOLDER. On the other computer, give that folder to --weights.
    """
    from kanosa.features.encoder.weights import save_network

    with working(show_bar=False):
        path = save_network(folder, weights)
    note(f"Wrote {path}. Keep its name, and give its folder to --weights or KANOSA_WEIGHTS.")
