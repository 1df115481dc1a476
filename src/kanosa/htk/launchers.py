"""Programs named HCopy, HVite and so on, that run Kanosa's tools."""

import os
import shlex
import sys
from importlib import metadata
from pathlib import Path

from kanosa.errors import refuse_all, require
from kanosa.files import write_atomically
from kanosa.htk import TOOLS

_MARK = "Made by kanosa htk link."


def link(folder: Path) -> None:
    """Write the launchers into a folder. It replaces its own, and never HTK's programs."""
    launchers = _windows_programs() if sys.platform == "win32" else _shell_scripts()
    files = {folder / name: content for name, content in launchers.items()}
    advice = "exists, and is not Kanosa's; move it, or choose another folder"
    taken = [path for path in files if path.exists() and not _is_launcher(path)]
    refuse_all([f"{path}: {advice}" for path in taken], "files are in the way")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        write_atomically(path, content)
        path.chmod(0o755)


def _shell_scripts() -> dict[str, bytes]:
    """Return each script by its name. A Windows course's recipe may say HCopy.exe."""
    start = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("client.py"))])
    return {
        tool + suffix: os.fsencode(f'#!/bin/sh\n# {_MARK}\nexec {start} {tool} "$@"\n')
        for tool in TOOLS
        for suffix in ("", ".exe")
    }


def _windows_programs() -> dict[str, bytes]:
    """Return copies of kanosa.exe, which runs the tool that it is named for.

    Git Bash and `subprocess` find only real programs, and no batch file.
    """
    programs = [file for file in metadata.files("kanosa") or () if file.name == "kanosa.exe"]
    require(programs, "kanosa.exe is missing; in the clone, run: pip install .")
    return dict.fromkeys((f"{tool}.exe" for tool in TOOLS), programs[0].read_binary())


def _is_launcher(path: Path) -> bool:
    content = path.read_bytes()
    return _MARK.encode() in content[:100] or b"from kanosa.cli import main" in content
