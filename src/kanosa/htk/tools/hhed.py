"""Edit models by a script: clone, tie, cluster and split them."""

import re
from collections.abc import Callable
from typing import Any

from kanosa.htk.command import MODEL_FILES, MODELS, Command, OptionTable
from kanosa.htk.errors import HtkError, check
from kanosa.htk.item_lists import item_list
from kanosa.htk.model_editing import ModelEditor
from kanosa.htk.model_reading import load_models
from kanosa.htk.model_writing import save_models
from kanosa.htk.text import read_text

NUMBER, ARGUMENTS = 2600, "script hmmList"
OPTIONS: OptionTable = {
    "w": ("s", "write all models to this one file"),
    "o": ("s", "the extension of new model files"),
    **MODELS,
    **MODEL_FILES,
}
COMMANDS: dict[str, tuple[str, Callable[..., None]]] = {
    "AT": ("iif{", ModelEditor.add_transition),
    "AU": ("s", ModelEditor.add_unseen),
    "CL": ("s", ModelEditor.clone),
    "CO": ("s", ModelEditor.compact),
    "LS": ("s", ModelEditor.load_statistics),
    "LT": ("s", ModelEditor.load_trees),
    "MU": ("s{", ModelEditor.mix_up),
    "QS": ("s{", ModelEditor.question),
    "RO": ("fS", ModelEditor.remove_outliers),
    "RT": ("ii{", ModelEditor.remove_transition),
    "ST": ("s", ModelEditor.save_trees),
    "TB": ("fs{", ModelEditor.tree),
    "TI": ("s{", ModelEditor.tie),
    "TR": ("i", lambda editor, level: None),
    "UT": ("{", ModelEditor.untie),
}
"""Each command's kinds of argument, as in options but with { for an item list, and its action."""

_WORD = re.compile(
    r"""\{(?P<items>[^{}]*)\}|"(?P<a>[^"\n]*)"|'(?P<b>[^'\n]*)'|(?P<c>[^\s{]+)|(?P<end>\n)|\{"""
)


def run(command: Command) -> None:
    """Apply the script's commands in order, and write the models if all succeed."""
    script = command.argument("an edit script")
    editor, text = (
        ModelEditor(load_models(command), command),
        re.sub(r"(?m)^\s*?#.*", "", read_text(script, 2610)),
    )
    command.finish()
    words = _WORD.finditer(text + "\n")
    for word in (word for word in words if not word["end"]):
        try:
            check(
                word[0].upper() in COMMANDS,
                2650,
                f"the command {word[0][:20]} is not supported; these are: {' '.join(COMMANDS)}",
            )
            kinds, action = COMMANDS[word[0].upper()]
            arguments = []
            for kind in kinds:
                found = next((each for each in words if kind == "S" or not each["end"]), None)
                if found and not found["end"]:
                    arguments.append(_argument(kind, found, editor))
            check(len(arguments) >= len(kinds.rstrip("S")), 2650, f"{word[0]} lacks an argument")
            action(editor, *arguments)
        except HtkError as error:
            raise HtkError(
                error.number, f"{script}, line {text.count(chr(10), 0, word.start()) + 1}: {error}"
            ) from None
    save_models(editor.set, command)


def _argument(kind: str, found: re.Match[str], editor: ModelEditor) -> Any:
    check(
        (kind == "{") == (found["items"] is not None),
        2650,
        f"{found[0][:30]} cannot stand here; an item list comes last, in {{ }}",
    )
    if kind == "{":
        return item_list(found["items"], editor.set)
    try:
        return {"i": int, "f": float}.get(kind, str)(found["a"] or found["b"] or found["c"] or "")
    except ValueError:
        raise HtkError(2650, f"{found[0]} should be a number") from None
