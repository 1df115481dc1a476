"""`kanosa spot` and `kanosa serve`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.listening import Sources
from kanosa.cli.terminal import note, print_json, working
from kanosa.encoder_sizes import EncoderSize

_false_alarms = click.option(
    "--false-alarms",
    type=float,
    metavar="PER_HOUR",
    help="How many to put up with, for each keyword in running speech. Default: 0.5.",
)


def _keywords(text: str) -> options.Decorator:
    return click.option("-k", "--keyword", "keywords", multiple=True, metavar="PHRASE", help=text)


@click.command()
@options.model
@options.sources
@_keywords(
    "A word or phrase to listen for; give -k for each. Default: the words that it was taught."
)
@options.language
@_false_alarms
@options.vtln
@options.as_json
@options.encoder
@options.jobs
def spot(
    model: Path,
    inputs: Sequence[Path],
    mic: bool,
    device: str | None,
    rate: int | None,
    keywords: Sequence[str],
    false_alarms: float | None,
    as_json: bool,
    encoder: EncoderSize | None,
    weights: Path | None,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Find keywords in free speech, with their times.

    MODEL is a file, or en, any or en-gmm, which can hear any typed word:

    kanosa spot en --mic -k dragon -k "run away"
    """
    (sources := Sources(inputs, mic, device, rate)).check()

    def show(name: str, hits: Sequence[kanosa.Hit]) -> None:
        if as_json:
            print_json({"audio": name, "hits": [hit._asdict() for hit in hits]})
            return
        for keyword, start, end, confidence in hits:
            click.echo(f"{name}\t{start:.2f}\t{end:.2f}\t{keyword}\t{confidence:.2f}")
        if not hits:
            click.echo(f"{name}\t(no keyword)")

    with working(sources.wants_a_bar) as progress:
        recognizer = kanosa.load(model, weights, encoder=encoder).expecting(**settings)
        if not (wanted := keywords or _taught(recognizer)):
            raise click.UsageError("Say what to listen for, with -k PHRASE.")
        if not sources.is_live:
            spot_all = partial(recognizer.spot_all, keywords=wanted, false_alarms=false_alarms)
            return sources.from_files(
                partial(spot_all, jobs=jobs, progress=progress), show, as_json
            )
        recognizer.warm_up(wanted)
        with sources.live() as (name, rate, chunks):
            for hit in recognizer.spot_stream(wanted, rate, None, false_alarms).hits(chunks):
                show(name, [hit])
    return None


def _taught(recognizer: kanosa.Recognizer) -> list[str]:
    return [] if recognizer.model.ngram else recognizer.words


@click.command()
@options.model
@click.option(
    "--uri",
    default="tcp://127.0.0.1:10300",
    show_default=True,
    help="tcp://0.0.0.0:10300 lets in anyone who can reach this computer.",
)
@_keywords("A wake word; give -k for each. Default: the words that it was taught.")
@_false_alarms
@options.expecting
@click.option(
    "--language", metavar="CODE", help="Of the words, and to tell clients. Default: the model's."
)
@options.encoder
def serve(
    model: Path,
    uri: str,
    keywords: Sequence[str],
    false_alarms: float | None,
    language: str | None,
    encoder: EncoderSize | None,
    weights: Path | None,
    **expected: Any,
) -> None:
    """Offer a model to Home Assistant, as speech-to-text and wake words."""
    import asyncio

    from kanosa.wyoming import server
    from kanosa.wyoming.conversation import Service

    with working():
        recognizer = kanosa.load(model, weights, encoder=encoder)
        g2p = recognizer.model.g2p
        recognizer = recognizer.expecting(language=language if g2p else None, **expected)
        wake_words = keywords or _taught(recognizer)
        is_told = any(expected[name] for name in ("words", "grammar", "lm"))
        if is_told or recognizer.words or not (wake_words and recognizer.model.is_universal):
            recognizer.warm_up()  # With wake words alone, `any` has nothing to transcribe.
        if wake_words:
            recognizer.spot_stream(wake_words, false_alarms=false_alarms)
            recognizer.warm_up(wake_words)
    language = language or (g2p and g2p.language) or "en"
    service = Service(recognizer, model.stem, language, wake_words, false_alarms)
    asyncio.run(server.serve(service, uri, lambda at: note(f"Serving on {at}. Ctrl-C stops.")))
