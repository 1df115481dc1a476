"""`kanosa story` and `kanosa studio`."""

import queue
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import counted, note, print_json, printable, working
from kanosa.encoder_sizes import EncoderSize
from kanosa.files import write_atomically
from kanosa.outputs import STORY_PACK, require_replaceable

if TYPE_CHECKING:
    from kanosa.story.books import Book
    from kanosa.story.engine import Answer, Segment

_story = click.argument("source", metavar="STORY")
_model = click.option(
    "--model",
    type=options.PATH,
    help="What listens. Default: the story's own model, or else en or any, by its language.",
)


@click.group()
def story() -> None:
    """Play, check and pack stories that are steered by voice.

    A STORY is a folder, a Twee file, a page published by Twine, a pack, a URL of one of those
    files, or a bundled one: dragon (English) or mango (Marathi).
    """


@story.command()
@_story
@_model
@click.option("--start", metavar="NODE", help="Begin there.")
@click.option(
    "--answers",
    type=options.PATH,
    multiple=True,
    callback=options.with_wildcards,
    metavar="INPUT",
    help="Recordings to hear in turn, with no speaker or microphone.",
)
@options.device
@options.as_json
@options.encoder
def play(
    source: str,
    model: Path | None,
    start: str | None,
    answers: tuple[Path, ...],
    device: str | None,
    as_json: bool,
    encoder: EncoderSize | None,
    weights: Path | None,
) -> None:
    """Tell a story through the speaker, and listen for the answers.

    Instead of speaking, type a choice's number, a (again) or b (back), and Enter.
    """
    from kanosa.corpus.reading import read_all_inputs
    from kanosa.story import toy
    from kanosa.story.books import opened
    from kanosa.story.models import warm_up

    def show(segment: Segment) -> None:
        names = [branch.name for branch in segment.choices]
        if as_json:
            print_json(
                {
                    "node": segment.node.name,
                    "text": segment.speech,
                    "choices": names,
                    "retry": segment.is_retry,
                }
            )
        else:
            menu = [f"  {number}  {name}" for number, name in enumerate(names, 1)] or ["  The end."]
            click.echo(printable("\n".join([segment.speech, *menu * (not segment.is_retry), ""])))

    with opened(source) as book, working(show_bar=False):
        recognizer = _recognizer(book, model, encoder, weights)
        if not answers:
            warm_up(recognizer)
            toy.play_live(recognizer, book, _keys(), show, start, device)
        elif (
            last := toy.play_recorded(recognizer, book, read_all_inputs(answers), show, start)
        ).choices:
            raise click.ClickException(printable(f"the answers ran out at {last.node.name}"))


def _recognizer(
    book: Book, model: Path | None, encoder: EncoderSize | None, weights: Path | None
) -> kanosa.Recognizer:
    from kanosa.story.models import StoryModels

    if model:
        return kanosa.load(model, weights, encoder=encoder)
    return StoryModels(None, encoder, weights).for_book(book)


def _keys() -> queue.SimpleQueue[Answer]:
    keys: queue.SimpleQueue[Answer] = queue.SimpleQueue()

    def read() -> None:
        # Unbuffered, or this thread would hold a lock when the program ends.
        for line in open(sys.stdin.fileno(), "rb", 0, closefd=False):  # noqa: SIM115
            if (key := line.strip().lower()[:4]).isdigit():
                keys.put(int(key) - 1)
            elif key[:1] in (b"a", b"b"):
                keys.put("again" if key[:1] == b"a" else "back")

    threading.Thread(target=read, daemon=True).start()
    return keys


@story.command()
@_story
@_model
@options.as_json
@options.encoder
def check(
    source: str,
    model: Path | None,
    as_json: bool,
    encoder: EncoderSize | None,
    weights: Path | None,
) -> None:
    """List all that is wrong with a story. The exit status is 1 if any of it is an error."""
    from kanosa.story.books import opened
    from kanosa.story.checks import problems_in

    with opened(source) as book, working():
        problems = problems_in(book, _recognizer(book, model, encoder, weights))
    if as_json:
        print_json(
            {"nodes": len(book.story.nodes), "problems": [each._asdict() for each in problems]}
        )
    else:
        nodes = counted(len(book.story.nodes), "node")
        for problem in problems:
            click.echo(printable(f"{'Error' if problem.is_error else 'Warning'}: {problem}"))
        note(printable(f"{book.story.title}: {nodes}, {counted(len(problems), 'problem')}."))
    raise SystemExit(int(any(problem.is_error for problem in problems)))


@story.command()
@_story
@click.option(
    "-o", "--output", type=options.PATH, metavar="FILE.zip", help="Default: by its title."
)
def pack(source: str, output: Path | None) -> None:
    """Put a story and its media into one file, to share."""
    from kanosa.story.books import name_for, opened

    with opened(source) as book:
        output = output or Path(f"{name_for(book.story.title)}.zip")
        require_replaceable(output, STORY_PACK, [source])
        write_atomically(output, book.packed())
    note(f"Wrote {output}.")


@click.command()
@click.argument("folder", type=options.PATH, default="kanosa-studio")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=0,
    metavar="N",
    help="Default: any that is free.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@_model
@options.encoder
def studio(
    folder: Path,
    port: int,
    no_browser: bool,
    model: Path | None,
    encoder: EncoderSize | None,
    weights: Path | None,
) -> None:
    """Teach words, write stories and play them, in the browser.

    All is kept in FOLDER (by default kanosa-studio), and no sound leaves this computer.
    """
    from kanosa.studio.server import run

    def announce(address: str) -> None:
        click.echo(address)
        note(f"The studio is open at that address, and keeps its work in {folder}. Ctrl-C stops.")
        if not no_browser:
            click.launch(address)

    run(folder, model, encoder, weights, port, announce)
