"""An evaluation as one HTML page that needs no other file and runs no script."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from kanosa.evaluation.scores import Evaluation
from kanosa.files import PathLike, write_atomically

_WORDS_AT_A_GLANCE = 24


class _Cell(NamedTuple):
    row: int
    column: int
    said: str
    heard: str
    times: int
    share: float


class _Matrix(NamedTuple):
    """Only the cells that are not zero, so that 500 words make a small page."""

    rows: Sequence[str]
    columns: Sequence[str]
    cells: list[_Cell]


def write_report(evaluation: Evaluation, path: PathLike, title: str, subtitle: str = "") -> None:
    words = list(evaluation.words)
    only_heard = sorted({heard for _, heard in evaluation.matrix} - set(words))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("kanosa.evaluation", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["percent"] = "{:.1%}".format
    page = templates.get_template("report.html").render(
        title=title,
        subtitle=subtitle,
        evaluation=evaluation,
        whole=_matrix(evaluation, words, words + only_heard),
        large=len(words) > _WORDS_AT_A_GLANCE,
        excerpt=_most_confused(evaluation),
        mistakes=[trial for trial in evaluation.trials if trial.said != trial.heard],
    )
    write_atomically(Path(path), page.encode(errors="replace"))


def _most_confused(evaluation: Evaluation) -> _Matrix:
    """Words in the order of their confusions, which puts each next to its rival."""
    rivals = dict.fromkeys(
        word for said, heard, _ in evaluation.confusions for word in (said, heard)
    )
    words = list(rivals)[:_WORDS_AT_A_GLANCE]
    return _matrix(evaluation, words, words)


def _matrix(evaluation: Evaluation, rows: Sequence[str], columns: Sequence[str]) -> _Matrix:
    row_of, column_of = ({word: i for i, word in enumerate(axis)} for axis in (rows, columns))
    cells = [
        _Cell(row_of[said], column_of[heard], said, heard, n, n / evaluation.words[said].total)
        for (said, heard), n in sorted(evaluation.matrix.items())
        if said in row_of and heard in column_of
    ]
    return _Matrix(rows, columns, cells)
