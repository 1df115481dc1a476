"""HTK's strings, patterns and file names. To HTK, text is bytes, so any encoding passes through."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from kanosa.files import without_escapes, write_atomically
from kanosa.htk.errors import HtkError, check, numbered

STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\\.|[^\s"'\\])(?:\\.|[^\s\\])*"""

_OPEN_FILES = "/dev/std", "/dev/fd/", "/proc/self/"
_FIELD = re.compile(rf"""{STRING}|\S+""", re.ASCII)
_SEPARATOR = re.compile(r"\\+(?![23][0-7]{2})")


def decoded(content: bytes) -> str:
    """Decode UTF-8 in such a way that `encoded` gives back any bytes that are not UTF-8."""
    return content.decode("utf-8-sig", "surrogateescape")


def encoded(text: str) -> bytes:
    """Return the bytes of a text, which are also the key by which HTK sorts."""
    return text.encode(errors="surrogateescape")


def file_name(name: str) -> str:
    """Turn backslashes into slashes, since course sheets are often written for Windows."""
    return name.replace("\\", "/")


def read_bytes(name: str, number: int) -> bytes:
    """Return a file's content, or raise HTK's error `number`."""
    try:
        with open(file_name(name), "rb") as file:  # noqa: PTH123  A Path would double the time.
            return file.read()
    except OSError as error:
        raise HtkError(number, f"{name}: cannot be opened: {error.strerror}") from None
    except ValueError:
        raise HtkError(number, f"{name!r}: cannot be the name of a file") from None


def read_text(name: str, number: int) -> str:
    """Return a file's text with plain line ends and spaces, or raise HTK's error `number`."""
    text = decoded(read_bytes(name, number))
    check("\0" not in text, number, f"{name}: is not plain text; save it as UTF-8, not as Unicode")
    # Text that is pasted from a course sheet may have no-break spaces.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def lines_of(name: str, number: int) -> Iterator[tuple[str, str]]:
    """Yield each line that is not blank, after its place: the file and the line's number."""
    for index, line in enumerate(read_text(name, number).split("\n"), 1):
        if line := line.strip(" \t"):
            yield f"{name}, line {index}", line


def write_bytes(name: str, content: bytes, number: int) -> None:
    """Replace a file atomically, or write to a device or pipe, or raise HTK's error `number`."""
    path = Path(file_name(name))
    with numbered(number):
        if name.startswith(_OPEN_FILES) or path.is_char_device() or path.is_fifo():
            with path.open("ab") as file:
                file.write(content)
        else:
            write_atomically(path, content, durable=False)


def overwrite(name: str, content: bytes, number: int) -> None:
    """Write a file in place, where it can be made again and a rename would double the time."""
    try:
        with open(file_name(name), "r+b" if os.path.isfile(file_name(name)) else "xb") as file:  # noqa: PTH113, PTH123
            file.write(content)
            file.truncate()
    except OSError, ValueError:
        write_bytes(name, content, number)  # It knows devices, and says what is wrong.


def write_lines(name: str, lines: Iterable[str], number: int) -> None:
    """Write lines as `write_bytes` does, each with a line end."""
    write_bytes(name, encoded("".join([f"{line}\n" for line in lines])), number)


def fields(line: str) -> list[str]:
    """Split a line into its strings as they are written, with their quotes and escapes."""
    return _FIELD.findall(line)


def unquoted(field: str, place: str = "") -> str:
    """Return a field without its quotes and escapes. `place` names its line in errors."""
    if field[0] in "\"'":
        closed = len(field) > 1 and field[-1] == field[0]
        check(closed, 5013, f"{place}: {field} opens a quote that is not closed; write \\{field}")
        field = field[1:-1]
    return unescaped(field)


def unescaped(text: str) -> str:
    """Undo backslash escapes, which include the octal codes of bytes."""
    return decoded(without_escapes(encoded(text))) if "\\" in text else text


def strings(line: str, place: str = "") -> list[str]:
    """Split a line into its strings, without their quotes and escapes."""
    return [unquoted(field, place) for field in fields(line)]


def written(text: str, quote: str = "", octal: bool = True) -> str:
    """Escape a string as HTK writes it: in any `quote`, and with non-ASCII bytes in `octal`."""
    if not quote and text[:1] in ("'", '"'):
        quote = "'" if text[0] == '"' else '"'
    text = text.replace("\\", "\\\\")
    if octal and not text.isascii():
        text = "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in encoded(text))
    return quote + text.replace(quote, "\\" + quote) + quote if quote else text


def path_pattern(field: str) -> str:
    """Unquote a pattern of file names. A backslash is a slash, except before an octal code."""
    return unescaped(_SEPARATOR.sub("/", field.strip(field[0]) if field[0] in "\"'" else field))


@cache
def pattern(text: str) -> re.Pattern[str]:
    """Compile wildcards: * is any run of characters, ? is any one, and % is one that is kept."""
    signs = {"*": ".*", "?": ".", "%": "(.)"}
    return re.compile(
        "".join(signs.get(sign, re.escape(sign)) for sign in re.sub(r"\*+", "*", text))
    )


def renamed(name: str, folder: str | None, extension: str | None) -> str:
    """Return a file's name with another folder or extension, where one is given."""
    head, slash, base = file_name(name).rpartition("/")
    if extension is not None:
        base = f"{os.path.splitext(base)[0]}.{extension}"  # noqa: PTH122
    return f"{file_name(folder).removesuffix('/')}/{base}" if folder else head + slash + base


def base_name(name: str) -> str:
    """Return a file's name without its folders."""
    return file_name(name).rpartition("/")[2]
