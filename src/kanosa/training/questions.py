"""Reading the questions of decision trees, which are sets of phones, from a file."""

import re
from collections.abc import Mapping
from pathlib import Path

from kanosa.errors import require
from kanosa.files import text_lines

_HTK_QUESTION = re.compile(r"QS\s.*?\{(.*)\}", re.IGNORECASE)
_OTHER_HTK_COMMAND = re.compile(r"(?:RO|TR|TB|AU|CO|ST|LS)\s+[\d\"'/.].*|(?:AU|CO|ST|LS)\s+\S{4,}")


def read_questions(path: Path, phones: Mapping[str, int]) -> list[list[int]]:
    """Return the file's sets of phones by their numbers, and a set for each phone by itself.

    A line lists phones, perhaps after a name and a colon, or is one of HTK's QS commands.
    """
    exact_last = {name.lower(): number for name, number in phones.items()} | dict(phones)
    questions = set()
    for _, raw in text_lines(path):
        line = raw.partition("#")[0].strip()
        if command := _HTK_QUESTION.match(line):
            line = re.sub(r"-\*|\*\+", " ", command[1])
        elif _OTHER_HTK_COMMAND.fullmatch(line):
            continue
        names = re.split(r"[\s,;\"]+", re.sub(r"^.{2,}?:\s", "", line))
        found = (exact_last.get(name, exact_last.get(name.lower())) for name in names)
        questions.add(tuple(sorted({number for number in found if number is not None})))
    some = " ".join(list(phones)[-5:])
    require(any(questions), f"{path}: names none of the phones, such as {some}; list a set a line")
    singles = {(number,) for number in phones.values()}
    return [list(question) for question in sorted(questions | singles) if question]
