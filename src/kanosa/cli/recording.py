"""`kanosa record`, which prompts for words or sentences and saves their takes."""

import math
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kanosa.cli import options
from kanosa.cli.terminal import announcing_compilation, counted, note, printable
from kanosa.errors import KanosaError, naming, require

if TYPE_CHECKING:
    from kanosa.arrays import Floats
    from kanosa.audio.sound import Sound
    from kanosa.corpus.collecting import TakeAttempt
    from kanosa.corpus.prompting import ReadingSession

_MOST_TRIES, _TRIES_A_SENTENCE = 5, 2
_GIVEN_UP = f"no good take in {_MOST_TRIES} tries; the earlier ones are kept"
_METER_DECIBELS, _METER_WIDTH = 60, 30
_CLEAR_LINE = "\r\x1b[K"


@click.command()
@options.corpus
@click.argument("words", nargs=-1, metavar="[WORD...]")
@click.option("--takes", type=click.IntRange(1), metavar="N", help="Of each word. Default: 3.")
@click.option("--speaker", metavar="NAME", help="Keep this person's takes in folders of that name.")
@click.option(
    "--text",
    type=options.PATH,
    metavar="FILE",
    help="Prompt for sentences of this text, chosen to cover its sounds, instead of words.",
)
@options.language
@click.option(
    "--minutes",
    type=click.FloatRange(0, 600, min_open=True),
    metavar="N",
    help="Of sentences by this speaker, with those already there. Default: 5.",
)
@click.option(
    "--pause",
    type=click.FloatRange(0.2, 5),
    metavar="SECONDS",
    help="The quiet that ends a take. Default: 0.6, or 1.2 for phrases and sentences.",
)
@options.device
@options.rate("Of the microphone. Default: its own.")
def record(
    corpus: Path,
    words: tuple[str, ...],
    takes: int | None,
    speaker: str | None,
    text: Path | None,
    language: str | None,
    minutes: float | None,
    pause: float | None,
    device: str | None,
    rate: int | None,
) -> None:
    """Record words or sentences from the microphone, into a folder to train on.

    Put a phrase in quotes. Takes that are already there are kept, and these are added.

    To teach a language, give --text, --language and --speaker instead of words. The same command
    goes on from where it was stopped.
    """
    require(corpus.is_dir() or not corpus.exists(), f"{corpus}: is a file; give a folder")
    if text is None:
        if not words:
            raise click.UsageError("Give the words to record, or --text for sentences.")
        if language or minutes:
            raise click.UsageError("--language and --minutes are for sentences; give --text.")
        _record_words(corpus, words, takes or 3, speaker, pause, device, rate)
    elif words or takes:
        raise click.UsageError("--text chooses what is said, so give no words and no --takes.")
    elif language and speaker:
        _record_sentences(_session(corpus, speaker, text, language, minutes), pause, device, rate)
    else:
        raise click.UsageError("--text needs --language, such as mr, and --speaker.")


def _record_words(
    corpus: Path,
    words: tuple[str, ...],
    takes: int,
    speaker: str | None,
    pause: float | None,
    device: str | None,
    rate: int | None,
) -> None:
    from kanosa.audio.live import microphone
    from kanosa.corpus.collecting import (
        SENTENCE_PAUSE_SECONDS,
        attempts,
        folder_for_takes,
        save_take,
    )
    from kanosa.corpus.folder_names import require_fit_for_a_folder
    from kanosa.corpus.layout import SPEAKERS_FIRST, stated_layout

    require(
        stated_layout(corpus) != SPEAKERS_FIRST or speaker is not None,
        f"{corpus}: has a folder for each speaker; give --speaker",
    )
    words = tuple(dict.fromkeys(words))
    for name in words if speaker is None else (*words, speaker):
        require_fit_for_a_folder(name)
    pause = pause or (SENTENCE_PAUSE_SECONDS if any(" " in word.strip() for word in words) else 0.6)
    with announcing_compilation(), microphone(device, rate) as source:
        heard = attempts(_metered(source.chunks()), source.rate, pause)
        note("Say each word once when it appears, then wait. Ctrl-C stops, and keeps what is done.")
        for word in words:
            for take in range(1, takes + 1):
                sound = _good_take(
                    heard, f"Take {take} of {takes}. Say:  {click.style(word, bold=True)}"
                )
                _note_saved(save_take(sound, folder_for_takes(corpus, word, speaker)), sound)
    next_step = f"kanosa train {shlex.quote(str(corpus))} -o words.kanosa"
    note(f"Recorded {counted(takes * len(words), 'take')}. Next: {next_step}")


def _session(
    corpus: Path, speaker: str, text: Path, language: str, minutes: float | None
) -> ReadingSession:
    from kanosa.corpus.prompting import DEFAULT_MINUTES, ReadingSession
    from kanosa.files import read_text
    from kanosa.language.prompts import PromptPool

    lines = read_text(text).splitlines()
    with naming(text):
        pool = PromptPool.of(lines, language)
    note(str(pool))
    return ReadingSession(corpus, speaker, pool, minutes or DEFAULT_MINUTES)


def _record_sentences(
    session: ReadingSession, pause: float | None, device: str | None, rate: int | None
) -> None:
    from kanosa.audio.live import microphone
    from kanosa.corpus.collecting import SENTENCE_PAUSE_SECONDS, attempts

    if session.progress().prompt:
        with announcing_compilation(), microphone(device, rate) as source:
            chunks, pause = _metered(source.chunks()), pause or SENTENCE_PAUSE_SECONDS
            note("Read each sentence aloud when it appears, then wait. To skip one, stay silent.")
            note("Ctrl-C stops, and the same command goes on from there.")
            _prompt_for_sentences(session, attempts(chunks, source.rate, pause, sentences=True))
    progress = session.progress()
    sentences = counted(len(progress.recordings), "sentence")
    note(f"{session.speaker} has read {sentences}, which last {_clock(progress.seconds)}.")
    if not progress.is_complete:
        note("The text has no more sentences for this speaker; give another to go on.")
    note(f"The corpus has {progress.coverage}.")
    note(f"Next: record another --speaker, or run {session.next_command}")


def _prompt_for_sentences(session: ReadingSession, heard: Iterator[TakeAttempt]) -> None:
    from kanosa.corpus.prompting import reading_fault

    skipped, failures = tuple[str, ...](), 0
    while prompt := (progress := session.progress(skipped)).prompt:
        require(failures < _MOST_TRIES, _GIVEN_UP)
        time = f"{_clock(progress.seconds)} of {_clock(60 * session.minutes)}"
        shown = click.style(printable(prompt.text), bold=True)
        sound, fault = _attempt(heard, f"{time}. Read:  {shown}")
        if sound and not (fault := reading_fault(sound, prompt)):
            _note_saved(session.save(sound, prompt), sound)
            failures = 0
            continue
        note(f"  That was {fault}.")
        if (failures := failures + 1) % _TRIES_A_SENTENCE == 0:
            note("  Skipping that sentence.")
            skipped += (prompt.text,)


def _clock(seconds: float) -> str:
    return f"{seconds // 60:.0f}:{seconds % 60 // 1:02.0f}"


def _note_saved(path: Path, sound: Sound) -> None:
    note(f"  saved {path} ({sound.seconds:.1f} s, peak {_decibels(sound.samples):.0f} dB)")


def _attempt(heard: Iterator[TakeAttempt], prompt: str) -> TakeAttempt:
    note(prompt)
    attempt = next(heard)
    if sys.stderr.isatty():
        click.echo(_CLEAR_LINE, file=sys.stderr, nl=False)
    return attempt


def _good_take(heard: Iterator[TakeAttempt], prompt: str) -> Sound:
    for _ in range(_MOST_TRIES):
        sound, fault = _attempt(heard, prompt)
        if sound:
            return sound
        note(f"  That was {fault}.")
    raise KanosaError(_GIVEN_UP)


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
