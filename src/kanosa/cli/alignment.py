"""`kanosa align`."""

from pathlib import Path

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import counted, note, working
from kanosa.encoder_sizes import EncoderSize

_SEGMENT_SECONDS = 15


@click.command()
@options.model
@options.corpus
@options.output("DIR", "The folder to write to.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["textgrid", "ctm", "mlf"], case_sensitive=False),
    default="textgrid",
    show_default=True,
    help="A Praat file for each recording, or one file of words and one of phones.",
)
@options.language
@click.option(
    "--lexicon",
    type=options.PATH,
    metavar="FILE",
    help="Your own pronunciations, which come first.",
)
@click.option(
    "--segments",
    is_flag=True,
    help="Also cut the recordings at pauses, into DIR/segments.csv, which train and adapt read.",
)
@click.option(
    "--segment-seconds",
    type=click.IntRange(1, 120),
    metavar="SECONDS",
    help=f"The longest segment. It implies --segments. Default: {_SEGMENT_SECONDS}.",
)
@options.encoder
@options.jobs
@options.cluster
def align(
    model: Path,
    corpus: Path,
    output: Path,
    form: str,
    language: str | None,
    lexicon: Path | None,
    segments: bool,
    segment_seconds: int | None,
    encoder: EncoderSize | None,
    weights: Path | None,
    jobs: int | None,
    cluster: str | None,
) -> None:
    """Find when each word and phone of a transcript was said.

    CORPUS may also be one recording, with its words in a .txt file or a TextGrid of the same name.
    Those that cannot be aligned are listed in DIR/unaligned.txt, and those whose transcripts fit
    poorly in DIR/poor_fits.txt. Either makes the exit status 1. DIR/fits.jsonl has the fit of every
    word.
    """
    from kanosa.corpus.reading import list_corpus
    from kanosa.decoding.alignment_files import SEGMENTS, write_alignments
    from kanosa.process import release_large_blocks

    release_large_blocks()
    longest = segment_seconds or (_SEGMENT_SECONDS if segments else None)
    with working() as progress:
        recognizer = kanosa.load(model, weights, encoder=encoder)
        listing = list_corpus(corpus, spoken_only=True)
        outcomes = recognizer.align_all(
            listing.recordings,
            jobs,
            progress,
            cluster,
            language=language,
            lexicon=lexicon,
            verbatim=True,
        )
        faults, poor_fits = write_alignments(listing, outcomes, output, form, longest)
    for fault in faults:
        note(f"Error: {fault}")
    for poor_fit in poor_fits:
        note(f"Poor fit: {poor_fit}")
    total = len(listing.recordings) + len(listing.faults)
    note(f"Aligned {total - len(faults):,} of {counted(total, 'recording')}, into {output}")
    if longest and total > len(faults):
        note(f"Their segments are listed in {output / SEGMENTS}")
    if faults or poor_fits:
        raise SystemExit(1)
