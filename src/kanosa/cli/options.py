"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from kanosa.training.options import CHOICES, LIMITS, TrainingOptions

PATH = click.Path(path_type=Path, readable=False)  # The library explains what is wrong with one.

corpus = click.argument("corpus", type=PATH)
model = click.argument("model", type=PATH)
jobs = click.option("--jobs", type=click.IntRange(1), help="Threads.  [default: one a core]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
report = click.option("--report", type=PATH, metavar="FILE.html", help="Also write a web page.")


def _size(name: str, text: str) -> Callable[[Any], Any]:
    return click.option(f"--{name}", type=click.IntRange(*LIMITS[name]), metavar="N", help=text)


def _choice(name: str, text: str) -> Callable[[Any], Any]:
    choices, default = click.Choice(CHOICES[name]), getattr(TrainingOptions, name)
    return click.option(f"--{name}", type=choices, default=default, show_default=True, help=text)


_TRAINING = (
    _choice("method", "Gaussian mixtures, or a codebook."),
    _choice("units", "What one HMM models."),
    _choice("init", "Start from segmental k-means, or from equal states."),
    _size("states", "States a word. Default: by its length for gmm, 5 for vq."),
    _size("gaussians", "Gaussians a state, for gmm. Default: by the amount of data."),
    _size("codewords", "Size of the codebook, for vq. Default: 64."),
)


def training(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_TRAINING):
        command = option(command)
    return command
