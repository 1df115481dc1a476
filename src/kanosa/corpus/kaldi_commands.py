"""The commands of a wav.scp that only decode a file, and so can be read without being run."""

import re
import shlex
from pathlib import PurePosixPath
from typing import NamedTuple

_PATH = r"(?P<path>[^-\0][^\0]*)"


def _options(flags: str, with_values: str = "(?!)") -> str:
    return rf"(?:(?:{flags})\0|(?:{with_values})\0[^\0]+\0)*"


_FLAC = _options("-[cdfs]+|--(?:decode|force|stdout|silent|totally-silent)")
_SOX = _options(
    r"-[qDGRL]|-V\d?|-[trbce][\w-]+|--no-dither", "-[trbce]|--(?:type|rate|bits|channels|encoding)"
)
_SOX_INPUT = _options(r"-[qDGR]|-V\d?|-t\w+|--no-dither", "-t|--type")  # -r would change its speed.
_SOX_FORMAT = r"(?:rate|channels)\0(?:-[qlmhv]\0)?\w+\0|downsample\0"
_SPH = _options(r"-[pua]|-c\0(?P<number>[12])", "-f")
_FFMPEG = _options("-(?:y|vn|nostdin|hide_banner)", "-(?:v|loglevel|f|ar|ac|ab|acodec|c:a)")
# Each word ends in a NUL. Options that only set the output's format change nothing that is heard.
_ARGUMENTS = {
    "cat": rf"{_PATH}\0",
    "flac": rf"{_FLAC}{_PATH}\0{_FLAC}",
    "sox": rf"{_SOX_INPUT}{_PATH}\0{_SOX}-\0(?:remix\0(?P<number>[1-9])\0|{_SOX_FORMAT})*",
    "sph2pipe": rf"{_SPH}{_PATH}\0",
    "ffmpeg": rf"{_FFMPEG}-i\0{_PATH}\0{_FFMPEG}(?:-|pipe:1?)\0",
}


class AudioSource(NamedTuple):
    """A file as wav.scp names it, and the one channel to read, if any, counting from 0."""

    path: str
    channel: int | None = None


def source_of_command(command: str) -> AudioSource | None:
    """Return the file that a command would decode, or None if it would do anything more."""
    try:
        program, *arguments = shlex.split(command.replace("2>/dev/null", ""))
    except ValueError:
        return None
    pattern = _ARGUMENTS.get(PurePosixPath(program).name)
    if not (found := pattern and re.fullmatch(pattern, "".join(f"{a}\0" for a in arguments))):
        return None
    number = found.groupdict().get("number")
    return AudioSource(found["path"], int(number) - 1 if number else None)
