"""A `.kanosa` file as a container: safetensors arrays, and one JSON description.

It needs no Numba, so a file can be described at once.
"""

import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from kanosa.arrays import Array
from kanosa.errors import KanosaError, naming, require
from kanosa.files import write_atomically

FORMAT_VERSION = 2
DAMAGED = "is damaged, or is not a Kanosa model; copy it again or train it again"


class Contents(NamedTuple):
    """What a file holds: a description that is fit for JSON, and named arrays."""

    description: dict[str, Any]
    arrays: dict[str, Array]

    def checksum(self) -> int:
        """Return the CRC-32 of the description, and of each array with its name and shape."""
        total = zlib.crc32(json.dumps(self.description).encode())
        for name, array in sorted(self.arrays.items()):
            total = zlib.crc32(
                np.ascontiguousarray(array).data, zlib.crc32(f"{name}{array.shape}".encode(), total)
            )
        return total


def write_contents(
    path: Path, contents: Contents, durable: bool = True, mode: int | None = None
) -> None:
    """Write the whole file, as `write_atomically` does."""
    header = {"format": FORMAT_VERSION, "crc32": contents.checksum(), "model": contents.description}
    # safetensors copies memory as it lies, whatever an array's strides are.
    arrays = {name: np.asarray(array, order="C") for name, array in contents.arrays.items()}
    content = safetensors.numpy.save(arrays, {"kanosa": json.dumps(header)})
    write_atomically(path, content, durable, mode)


def read_contents(path: Path) -> Contents:
    """Read a file and check it, or raise KanosaError."""
    return read_versioned(path)[0]


def read_versioned(path: Path) -> tuple[Contents, int]:
    """Read a file as `read_contents` does, and return the version of its format too."""
    with naming(path):
        require(path.exists(), "there is no such model; make one with kanosa train, or use en")
        require(path.is_file(), "is a folder, not a model; make one with kanosa train")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["kanosa"])
                version = header["format"]
                require(type(version) is int and version >= 1, DAMAGED)
                if is_readable := version <= FORMAT_VERSION:
                    arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                    contents, checksum = Contents(header["model"], arrays), header["crc32"]
        except OSError as error:
            raise KanosaError(f"cannot be opened: {error.strerror or error}") from error
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise KanosaError(DAMAGED) from error
        require(
            is_readable,
            f"was made by a newer Kanosa (format {version}; this reads up to {FORMAT_VERSION}); "
            "upgrade Kanosa",
        )
        require(contents.checksum() == checksum, DAMAGED)
        return contents, version
