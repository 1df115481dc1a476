"""`kanosa record`, which prompts for words and saves their takes."""

import math
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kanosa.cli import options
from kanosa.cli.terminal import announcing_compilation, counted, note
from kanosa.errors import KanosaError, require

if TYPE_CHECKING:
    from kanosa.arrays import Floats
    from kanosa.audio.sound import Sound
    from kanosa.corpus.collecting import TakeAttempt

_MOST_TRIES = 5
_METER_DECIBELS, _METER_WIDTH = 60, 30
_CLEAR_LINE = "\r\x1b[K"


@click.command()
@options.corpus
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@click.option(
    "--takes", type=click.IntRange(1), default=3, metavar="N", help="Of each word. Default: 3."
)
@click.option("--speaker", metavar="NAME", help="Keep this person's takes in folders of that name.")
@click.option(
    "--pause",
    type=click.FloatRange(0.2, 5),
    metavar="SECONDS",
    help="The quiet that ends a take. Default: 0.6, or 1.2 if there is a phrase.",
)
@options.device
@options.rate("Of the microphone. Default: its own.")
def record(
    corpus: Path,
    words: tuple[str, ...],
    takes: int,
    speaker: str | None,
    pause: float | None,
    device: str | None,
    rate: int | None,
) -> None:
    """Record words from the microphone, into a folder to train on.

    Put a phrase in quotes. Takes that are already there are kept, and these are added.
    """
    from kanosa.audio.live import microphone
    from kanosa.corpus.collecting import attempts, folder_for_takes, save_take
    from kanosa.corpus.folder_names import require_fit_for_a_folder
    from kanosa.corpus.layout import SPEAKERS_FIRST, stated_layout

    require(corpus.is_dir() or not corpus.exists(), f"{corpus}: is a file; give a folder")
    require(
        stated_layout(corpus) != SPEAKERS_FIRST or speaker is not None,
        f"{corpus}: has a folder for each speaker; give --speaker",
    )
    words = tuple(dict.fromkeys(words))
    for name in words if speaker is None else (*words, speaker):
        require_fit_for_a_folder(name)
    pause = pause or (1.2 if any(" " in word.strip() for word in words) else 0.6)
    with announcing_compilation(), microphone(device, rate) as source:
        heard = attempts(_metered(source.chunks()), source.rate, pause)
        note("Say each word once when it appears, then wait. Ctrl-C stops, and keeps what is done.")
        for word in words:
            for take in range(1, takes + 1):
                sound = _good_take(
                    heard, f"Take {take} of {takes}. Say:  {click.style(word, bold=True)}"
                )
                folder = folder_for_takes(corpus, word, speaker)
                peak = f"peak {_decibels(sound.samples):.0f} dB"
                note(f"  saved {save_take(sound, folder)} ({sound.seconds:.1f} s, {peak})")
    next_step = f"kanosa train {shlex.quote(str(corpus))} -o words.kanosa"
    note(f"Recorded {counted(takes * len(words), 'take')}. Next: {next_step}")


def _good_take(heard: Iterator[TakeAttempt], prompt: str) -> Sound:
    for _ in range(_MOST_TRIES):
        note(prompt)
        sound, fault = next(heard)
        if sys.stderr.isatty():
            click.echo(_CLEAR_LINE, file=sys.stderr, nl=False)
        if sound:
            return sound
        note(f"  That was {fault}.")
    raise KanosaError(f"no good take in {_MOST_TRIES} tries; the earlier ones are kept")


def _decibels(samples: Floats) -> float:
    return 20 * math.log10(max(float(abs(samples).max()), 1e-5))


def _metered(chunks: Iterable[Floats]) -> Iterator[Floats]:
    for chunk in chunks:
        if sys.stderr.isatty():
            level = _decibels(chunk)
            bar = "█" * round(_METER_WIDTH * min(1 + level / _METER_DECIBELS, 1))
            meter = f"{_CLEAR_LINE}  {bar:·<{_METER_WIDTH}} {level:4.0f} dB"
            click.echo(meter, file=sys.stderr, nl=False)
        yield chunk
