"""Running one tool, as its own program would."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from kanosa.errors import KanosaError
from kanosa.htk.command import STANDARD, Command


def run_tool(tool: str, words: Sequence[str]) -> int:
    """Run a tool, and return its exit status: as in HTK, an error's number modulo 256."""
    return _status_of(tool, import_module(f"kanosa.htk.tools.{tool.lower()}"), words)


def _status_of(tool: str, module: ModuleType, words: Sequence[str]) -> int:
    options = module.OPTIONS | STANDARD
    if not words or words[0] == "--help":
        print(f"\nUSAGE: {tool} [options] {module.ARGUMENTS}\n\n{module.__doc__}\n")
        for letter, (kinds, use) in options.items():
            values = " ".join(kind if kind.islower() else f"[{kind.lower()}]" for kind in kinds)
            print(f" -{letter} {values:<11}{use}")
        return 0
    try:
        command = Command(tool, module.NUMBER, options, words)
        if list(words) != ["-V"]:
            module.run(command)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except (KanosaError, OSError) as error:
        number = getattr(error, "number", module.NUMBER + 99)
        with suppress(OSError):
            sys.stdout.flush()
        print(
            f"  ERROR [+{number}]  {error}\n FATAL ERROR - Terminating program {tool}",
            file=sys.stderr,
        )
        return number % 256 or 1
    return 0
