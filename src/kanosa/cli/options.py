"""Arguments and options that several commands share."""

import sys
from collections.abc import Callable, Iterable
from functools import reduce
from glob import glob
from pathlib import Path
from typing import Any

import click

from kanosa.training.options import CHOICES, LIMITS, TrainingOptions

PATH = click.Path(path_type=Path, readable=False)  # The library explains what is wrong with one.

corpus = click.argument("corpus", type=PATH)
model = click.argument("model", type=PATH)
jobs = click.option("--jobs", type=click.IntRange(1), help="Threads.  [default: one a core]")
cluster = click.option(
    "--cluster", metavar="ADDRESS", help="A Dask scheduler, to work on its workers."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

Decorator = Callable[[Any], Any]


def with_wildcards(_context: object, _option: object, paths: Iterable[Path]) -> tuple[Path, ...]:
    """Expand * and ? in the names of recordings on Windows, whose shells leave that to programs."""

    def matches(path: Path) -> list[Path]:
        is_pattern = sys.platform == "win32" and not {"*", "?"}.isdisjoint(str(path))
        return list(map(Path, sorted(glob(str(path))))) if is_pattern else []  # noqa: PTH207

    return tuple(each for path in paths for each in matches(path) or [path])


inputs = click.argument(
    "inputs", nargs=-1, type=PATH, callback=with_wildcards, metavar="[INPUT]..."
)


def output(metavar: str, text: str = "Where to write.") -> Decorator:
    """Return the required option -o, with this placeholder and help."""
    return click.option("-o", "--output", type=PATH, required=True, metavar=metavar, help=text)


def rate(text: str) -> Decorator:
    """Return the option --rate, with this help."""
    return click.option("--rate", type=click.IntRange(4_000, 384_000), metavar="HZ", help=text)


def _inputs(name: str, text: str) -> Decorator:
    return click.option(
        f"--{name}", type=PATH, multiple=True, callback=with_wildcards, metavar="INPUT", help=text
    )


def _size(name: str, text: str) -> Decorator:
    sizes = click.IntRange(*LIMITS[name])
    return click.option(f"--{name.replace('_', '-')}", type=sizes, metavar="N", help=text)


def _choice(name: str, text: str) -> Decorator:
    choices, default = click.Choice(CHOICES[name]), getattr(TrainingOptions, name)
    return click.option(f"--{name}", type=choices, default=default, show_default=True, help=text)


def _file(name: str, text: str) -> Decorator:
    return click.option(f"--{name}", type=PATH, metavar="FILE", help=text)


def _number(name: str, text: str) -> Decorator:
    return click.option(f"--{name}", type=float, metavar="X", help=f"{text} Default: the model's.")


def _word_or_number(_context: object, _option: object, text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text.lower()


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


speech = _choice(
    "speech", "Whether transcripts are fixed phrases or sentences. Default: by their look."
)
device = click.option("--device", metavar="NAME", help="A microphone other than the default one.")
encoder_size = _choice(
    "encoder", "Default: large, a download of 1 GB. Small is built in and fast, but errs more."
)
weights = click.option(
    "--weights", type=PATH, metavar="DIR", help="The large encoder's, instead of the download."
)
encoder = _together(encoder_size, weights)
others = _inputs("others", "Recordings that are no command, and should be refused.")
language = click.option(
    "--language", metavar="CODE", help="Pronounce by espeak-ng (mr) or epitran (mar-Deva)."
)
teaching = _together(
    others,
    _inputs("noise", "Recordings of the noise that it will meet, to mix into copies of the takes."),
    _size("augment", "Altered copies of each recording. Default: by the method and --noise."),
    encoder,
)
training = _together(
    _choice(
        "method",
        "A pretrained encoder, Gaussian mixtures, a codebook or a neural network. Default: "
        "encoder for words, gmm for phones.",
    ),
    _choice("features", "What a hybrid's network reads. Default: encoder."),
    _size("epochs", "A hybrid's passes over the data. Default: by its amount."),
    teaching,
    click.option("--denoise", is_flag=True, help="Filter steady noise out of all that it hears."),
    _choice(
        "units", "What one HMM models. Default: words, unless most are said only once or twice."
    ),
    speech,
    _file("lexicon", "Pronunciations, in the form of CMU, HTK, Kaldi or WikiPron."),
    language,
    _choice("context", "Which neighbours of a phone count. Default: cross-word."),
    _file("questions", "Sets of phones for the trees to ask about. Default: found by sound."),
    _choice(
        "init", "Start from segmental k-means, from equal states, or from a temporal decomposition."
    ),
    click.option("--warp-training", is_flag=True, help="Warp each speaker to one vocal tract."),
    click.option(
        "--speaker-adaptive/--no-speaker-adaptive",
        default=None,
        help="Also train for adapting. Default: for sentences by ten speakers or more.",
    ),
    _size("states", "States a unit. Default: 3 a phone; a word's by its length, or 5 for vq."),
    _size("tied_states", "States of all triphones together. Default: by the amount of data."),
    _size("gaussians", "Gaussians a state, for gmm. Default: by the amount of data."),
    _size("codewords", "Size of the codebook, for vq. Default: 64."),
)
sources = _together(
    inputs,
    click.option("--mic", is_flag=True, help="Listen to the microphone, until Ctrl-C."),
    device,
    rate("Of the microphone; or, with -, of raw 16-bit mono samples on standard input."),
)
vtln = click.option(
    "--vtln",
    type=click.Choice(["off", "feature", "model"]),
    help="Allow for shorter and longer throats, by warping either. Default: the model's.",
)
expecting = _together(
    _file("words", "Expect one of these words or phrases, listed one a line."),
    _file("grammar", "Expect a sentence of this grammar, in HTK's notation or JSGF."),
    _file("lm", "Expect any words, as likely as this ARPA n-gram says."),
    _number("strictness", "The least confidence to accept, from 0 (refuse nothing) to 1."),
    vtln,
    click.option(
        "--warp",
        default="utterance",
        callback=_word_or_number,
        metavar="X",
        help="Choose the warp for each utterance (the default) or speaker, or fix it: 0.8, say.",
    ),
    _number("lm-weight", "How much the grammar or n-gram counts against the sound."),
    _number("word-penalty", "Raise it for fewer words, and lower it for more."),
    _number("beam", "Wider is slower, and loses fewer paths."),
)
adapting = click.option(
    "--adapt", is_flag=True, help="Adapt to each speaker of a manifest, and listen again."
)
in_turn = click.option(
    "--in-turn", is_flag=True, help="Each recording goes on from the words heard before it."
)
report = _together(
    click.option("--report", type=PATH, metavar="FILE.html", help="Also write a web page."),
    click.option("--draw", multiple=True, metavar="NAME", help="Picture these recordings in it."),
)
