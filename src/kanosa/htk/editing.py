"""What the scripts of HLEd and HDMan both do to a sequence of labels or phones."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from kanosa.htk.errors import HtkError, check
from kanosa.htk.labels import Label, in_context
from kanosa.htk.text import lines_of, strings


class Edit(NamedTuple):
    """One line of an edit script: a two-letter command, its arguments, and its file and line."""

    code: str
    arguments: list[str]
    place: str


def read_edits(name: str, least_arguments: Mapping[str, int], number: int) -> list[Edit]:
    """Read a script whose commands are the keys of `least_arguments`, for the tool `number`."""
    edits = []
    for place, line in lines_of(name, number + 10):
        if not line.startswith("#"):
            code, *arguments = strings(line, place)
            if (least := least_arguments.get(code := code.upper())) is None:
                raise HtkError(
                    number + 30,
                    f"{place}: the command {code} is not supported; "
                    f"these are: {' '.join(least_arguments)}",
                )
            check(
                len(arguments) >= least,
                number + 30,
                f"{place}: {code} needs at least {least} names after it",
            )
            edits.append(Edit(code, arguments, place))
    return edits


def replaced(labels: Sequence[Label], new: str, old: Collection[str]) -> list[Label]:
    """Return the labels with any of the `old` names changed to `new`."""
    return [label._replace(name=new) if label.name in old else label for label in labels]


def merged(labels: Sequence[Label], new: str, old: Sequence[str]) -> Iterator[Label]:
    """Yield the labels with each run that spells `old` merged into one named `new`."""
    index, names = 0, [label.name for label in labels]
    while index < len(labels):
        if names[index : index + len(old)] == old:
            run, index = labels[index : index + len(old)], index + len(old)
            yield run[0]._replace(
                name=new, end=run[-1].end, score=sum(label.score for label in run)
            )
        else:
            yield labels[index]
            index += 1


def changed(
    labels: Sequence[Label],
    edits: Sequence[Edit],
    sets: Mapping[str, Collection[str]],
    edge: str | None,
) -> list[Label]:
    """Apply edits of the form NEW LEFT OLD RIGHT, which all see the labels as they were.

    LEFT and RIGHT name `sets`, or are * for any neighbour. `edge` stands beyond the ends.
    """
    names, result = [edge, *(label.name for label in labels), edge], list(labels)
    for _, (new, left, old, right, *_), place in edits:
        for context in {left, right} - {"*", *sets}:
            raise HtkError(1230, f"{place}: define the context {context} first, with DC")
        for index, label in enumerate(labels):
            sides = (left, names[index]), (right, names[index + 2])
            if label.name == old and all(
                context == "*" or name in sets[context] for context, name in sides
            ):
                result[index] = label._replace(name=new)
    return result


def with_contexts(
    labels: Sequence[Label],
    edit: Edit,
    blocking: Collection[str],
    transparent: Collection[str] = (),
) -> list[Label]:
    """Turn labels into biphones or triphones for LC, RC or TC, whose arguments pad the ends.

    A `blocking` label takes no context and gives none. A `transparent` one is looked past.
    """
    seen = [index for index, label in enumerate(labels) if label.name not in transparent]
    first, last = (*edit.arguments, None)[0], (None, *edit.arguments)[-1]
    names = [
        first,
        *(None if labels[at].name in blocking else labels[at].name for at in seen),
        last,
    ]
    result = list(labels)
    for index, label in enumerate(labels):
        if label.name not in blocking:
            left = names[bisect_left(seen, index)] if edit.code != "RC" else None
            right = names[bisect_right(seen, index) + 1] if edit.code != "LC" else None
            result[index] = Label(in_context(left, label.name, right), *label[1:])
    return result
