"""Programs named HCopy, HVite and so on, that run Kanosa's tools."""

import os
import shlex
import sys
from pathlib import Path

from kanosa.errors import refuse_all
from kanosa.files import write_atomically
from kanosa.htk import TOOLS

_MARK = "Made by kanosa htk link."


def launchers(windows: bool = os.name == "nt") -> dict[str, str]:
    """Return each launcher's file name and text. A Windows course's script may say HCopy.exe."""
    if windows:
        python = sys.executable.replace("%", "%%")
        text = '@rem {0}\r\n@"{1}" -P -m kanosa htk {2} %*\r\n'
        return {
            f"{tool}{suffix}.cmd": text.format(_MARK, python, tool)
            for tool in TOOLS
            for suffix in ("", ".exe")
        }
    start = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("client.py"))])
    return {
        tool + suffix: f'#!/bin/sh\n# {_MARK}\nexec {start} {tool} "$@"\n'
        for tool in TOOLS
        for suffix in ("", ".exe")
    }


def link(folder: Path) -> None:
    """Write the launchers into a folder. It replaces its own, and never HTK's programs."""
    files = {folder / name: text for name, text in launchers().items()}
    taken = [
        path for path in files if path.exists() and _MARK.encode() not in path.read_bytes()[:100]
    ]
    refuse_all(
        [
            f"{path}: exists, and is not Kanosa's; move it, or choose another folder"
            for path in taken
        ],
        "files are in the way",
    )
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        write_atomically(path, os.fsencode(text))
        path.chmod(0o755)
