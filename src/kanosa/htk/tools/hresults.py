"""Compare recognised labels with the true ones."""

from collections import defaultdict
from collections.abc import Sequence

from kanosa.htk import score_sheets
from kanosa.htk.command import LABELS, Command, OptionTable
from kanosa.htk.dictionaries import read_list
from kanosa.htk.errors import check, note
from kanosa.htk.labels import Label, LabelFinder, bare, transcriptions_in
from kanosa.htk.text import base_name, pattern
from kanosa.language.word_errors import (
    DELETED,
    INSERTED,
    PAIRED,
    EditCosts,
    WordErrors,
    WordPair,
    paired,
)

NUMBER, ARGUMENTS = 3300, "labelList recognisedFiles..."
OPTIONS: OptionTable = {
    "e": ("ss", "count the second label as the first; as ??? it is left out"),
    "z": ("s", "another name for ???"),
    "c": ("", "ignore capitals"),
    "s": ("", "strip contexts"),
    "d": ("i", "take the best of so many alternatives (1)"),
    "m": ("i", "score only so many files"),
    "n": ("", "align with NIST's costs"),
    "f": ("", "print each file's counts"),
    "t": ("", "print each wrong file's alignment"),
    "p": ("", "print the confusion matrix"),
    "k": ("s", "print each speaker's counts; the % of this pattern match a speaker's name"),
    "h": ("", "print NIST's table"),
    "a": ("s", "another name for SENT"),
    "b": ("s", "another name for WORD"),
    **LABELS,
}

_HTK_COSTS = EditCosts(10, 7, (PAIRED, DELETED, INSERTED))
_NIST_COSTS = EditCosts(4, 3, (DELETED, PAIRED, INSERTED))


def run(command: Command) -> None:
    """Align each hypothesis with its reference, and print the word and sentence accuracy."""
    fold = str.upper if command.has("c") else str
    listed = list(dict.fromkeys(map(fold, read_list(command.argument("a list of labels"), 3310))))
    files, finder = command.files("recognised files"), LabelFinder(command)
    equals, null = {fold(old): fold(new) for new, old in command.uses("e")}, command.get("z", "???")

    def words(labels: Sequence[Label]) -> list[str]:
        names = (fold(bare(label.name) if command.has("s") else label.name) for label in labels)
        return [word for name in names if (word := equals.get(name, name)) != null]

    sheet, scored, empty = (
        score_sheets.ScoreSheet(command, files),
        list[list[WordPair]](),
        list[str](),
    )
    speakers, costs = defaultdict(list), _NIST_COSTS if command.has("n") else _HTK_COSTS
    for entry in list(transcriptions_in(files, finder))[: command.get("m")]:
        guesses, reference = entry.read()[: max(command.get("d", 1), 1)], finder(entry.name)
        said = words(truth := reference.read()[0])
        if not (guesses[0] and truth):
            empty.append(base_name(entry.name))
            continue
        pairs = min(
            (paired(said, words(guess), costs) for guess in guesses),
            key=lambda own: WordErrors.of(own).errors,
        )
        sheet.file(base_name(reference.name), base_name(entry.name), pairs)
        scored.append(pairs)
        if command.has("k"):
            found = pattern(command.get("k")).fullmatch(entry.name)
            speakers["".join(found.groups()) if found else None].append(pairs)

    if command.has("p"):
        unlisted = sorted(
            {word for pairs in scored for pair in pairs for word in pair if word} - set(listed)
        )
        check(
            not unlisted, 3331, f"-p needs every label in the list; add {' '.join(unlisted[:20])}"
        )
    sheet.totals(scored, speakers, listed)
    if empty:
        note(
            f"Left out, as HTK does, {len(empty)} files with no words said or heard: "
            f"{' '.join(empty[:10])}"
        )
    if absent := finder.unused():
        note(
            f"Left out, as HTK does, {len(absent)} transcriptions with no result: "
            f"{' '.join(absent[:10])}"
        )
