"""An evaluation as one HTML page that needs no other file and runs no script."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from kanosa.evaluation.pictures import picture_of
from kanosa.evaluation.scores import Evaluation, Trial
from kanosa.files import PathLike, write_text
from kanosa.outputs import REPORT, require_replaceable

_WORDS_AT_A_GLANCE = 24
_SECONDS_DRAWN = 400
_log = logging.getLogger(__name__)


class _Cell(NamedTuple):
    row: int
    column: int
    said: str
    heard: str
    times: int
    share: float


class _ConfusionMatrix(NamedTuple):
    """It holds only the cells that are not zero, so that 500 words make a small page."""

    rows: Sequence[str]
    columns: Sequence[str]
    cells: list[_Cell]


def write_report(
    evaluation: Evaluation, path: PathLike, title: str, subtitle: str = "", draw: Sequence[str] = ()
) -> None:
    """Write an evaluation as a web page.

    Sentences get a spectrogram, the worst first, up to a limit. So does any recording whose name
    holds one of the strings in `draw`.
    """
    require_replaceable(Path(path), REPORT)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("kanosa.evaluation", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["percent"] = "{:.1%}".format
    for part in draw:
        if not any(part in trial.recording.name for trial in evaluation.trials):
            _log.warning("No recording's path holds %s, so it draws none.", part)
    name = "sentences.html" if evaluation.has_sentences else "words.html"
    parts = (_sentences if evaluation.has_sentences else _words)(evaluation, draw)
    page = templates.get_template(name)
    write_text(
        Path(path),
        page.render(
            parts,
            title=title,
            subtitle=subtitle,
            evaluation=evaluation,
            refusals=evaluation.refusals,
        ),
    )


def _is_named(trial: Trial, draw: Sequence[str]) -> bool:
    return any(part in trial.recording.name for part in draw)


def _sentences(evaluation: Evaluation, draw: Sequence[str]) -> dict[str, Any]:
    is_named = partial(_is_named, draw=draw)
    utterances, seconds = [], 0.0
    for trial in sorted(evaluation.trials, key=lambda each: (not is_named(each), -each.errors)):
        picture = picture_of(trial) if seconds < _SECONDS_DRAWN or is_named(trial) else None
        seconds += picture.seconds if picture else 0
        utterances.append((trial, picture))
    return {"utterances": utterances}


def _words(evaluation: Evaluation, draw: Sequence[str]) -> dict[str, Any]:
    words = list(evaluation.words)
    only_heard = sorted({heard for _, heard in evaluation.matrix} - set(words))
    return {
        "whole": _matrix(evaluation, words, words + only_heard),
        "large": len(words) > _WORDS_AT_A_GLANCE,
        "excerpt": _most_confused(evaluation),
        "mistakes": [trial for trial in evaluation.trials if trial.errors],
        "drawn": [(own, picture_of(own)) for own in evaluation.trials if _is_named(own, draw)],
    }


def _most_confused(evaluation: Evaluation) -> _ConfusionMatrix:
    """Return an excerpt in the order of the confusions, which puts each word next to its rival."""
    rivals = dict.fromkeys(
        word for said, heard, _ in evaluation.confusions for word in (said, heard)
    )
    words = list(rivals)[:_WORDS_AT_A_GLANCE]
    return _matrix(evaluation, words, words)


def _matrix(
    evaluation: Evaluation, rows: Sequence[str], columns: Sequence[str]
) -> _ConfusionMatrix:
    row_of, column_of = ({word: i for i, word in enumerate(axis)} for axis in (rows, columns))
    cells = [
        _Cell(row_of[said], column_of[heard], said, heard, n, n / evaluation.words[said].total)
        for (said, heard), n in sorted(evaluation.matrix.items())
        if said in row_of and heard in column_of and said in evaluation.words
    ]
    return _ConfusionMatrix(rows, columns, cells)
