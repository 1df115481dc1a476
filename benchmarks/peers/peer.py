"""What every peer can do."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from benchmarks.measure import run
from kanosa.corpus import Recording


class Peer(ABC):
    """Works in a folder of its own, which goes when it does."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)

    @staticmethod
    @abstractmethod
    def installed() -> bool: ...

    @abstractmethod
    def analyse(self, recordings: Sequence[Recording]) -> None:
        """From WAV files to 39 MFCC values."""

    @abstractmethod
    def train(self, recordings: Sequence[Recording]) -> None:
        """From WAV files to a model."""

    @abstractmethod
    def decoder(self, recordings: Sequence[Recording]) -> Callable[[], list[str]]:
        """Compute the features now; the function returned recognises them."""

    def write(self, name: str, lines: Iterable[object]) -> None:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines))

    def shell(self, line: str) -> str:
        return run("bash", "-e", "-o", "pipefail", "-c", line, cwd=self.folder)
