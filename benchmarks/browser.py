"""The studio in Chromium, with a file for a microphone."""

import csv
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from playwright.sync_api import Page, sync_playwright

import kanosa
from benchmarks.data import SPEECHOCEAN
from kanosa.corpus import Recording
from kanosa.story.books import put
from kanosa.story.story import Branch, Node, Story
from kanosa.story.twine import as_twee

RATE = 16_000
_QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")


class Studio(NamedTuple):
    page: Page
    address: str
    folder: Path

    def will_hear(self, recordings: Sequence[Recording], gap: float = 1.0) -> None:
        """From when the microphone is next opened."""
        said = [np.pad(r.read().resampled(RATE).samples, (int(gap * RATE), 0)) for r in recordings]
        samples = np.concatenate([*said, np.zeros(RATE)])
        soundfile.write(self.folder / "microphone.wav", 0.5 * samples / np.abs(samples).max(), RATE)

    def open(self, place: str) -> None:
        self.page.goto("about:blank")
        self.page.goto(f"{self.address}#{place}")

    def add(self, story: Story) -> None:
        put(self.folder / "stories" / story.title / "story.twee", as_twee(story).encode())


def chromium() -> str | None:
    return shutil.which("chromium") or shutil.which("google-chrome")


@contextmanager
def running_studio(folder: Path) -> Iterator[Studio]:
    command = [sys.executable, "-m", "kanosa", "studio", str(folder), "--no-browser"]
    flags = [f"--disable-{name}" for name in _QUIET]
    flags += ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags.append(f"--use-file-for-fake-audio-capture={folder / 'microphone.wav'}%noloop")
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as driver,
    ):
        try:
            assert server.stdout
            browser = driver.chromium.launch(executable_path=chromium(), args=flags)
            page = browser.new_context(viewport={"width": 1280, "height": 800}).new_page()
            yield Studio(page, server.stdout.readline().strip(), folder)
        finally:
            server.terminate()


def childrens_story(count: int) -> tuple[Story, list[Recording]]:
    """From the first trials by children that `en` is sure of. A wrong answer leads to Lost."""
    model = kanosa.load("en")

    def is_clear(row: dict[str, str]) -> bool:
        found = model.choose(SPEECHOCEAN / row["audio"], row["choices"].split("|"))
        return found.text == row["answer"] and found.confidence > 0.95

    with (SPEECHOCEAN / "choices.csv").open(encoding="utf-8") as file:
        rows = list(
            islice((r for r in csv.DictReader(file) if int(r["age"]) <= 10 and is_clear(r)), count)
        )

    def node(number: int, row: dict[str, str]) -> Node:
        words = row["choices"].split("|")
        return Node(
            str(number),
            "",
            tuple(Branch(w, str(number + 1) if w == row["answer"] else "Lost") for w in words),
        )

    nodes = (
        *map(node, range(count), rows, strict=True),
        Node(str(count), "Home at last."),
        Node("Lost", "Lost."),
    )
    return Story("children", nodes, "0"), [Recording(SPEECHOCEAN / row["audio"]) for row in rows]


def large_story(count: int) -> Story:
    def branches(number: int) -> tuple[Branch, ...]:
        targets = zip(("forest", "river"), (2 * number + 1, 2 * number + 2), strict=True)
        return tuple(Branch(word, f"Scene {n}") for word, n in targets if n < count)

    text = "The path forks here, and the light is going."
    return Story(
        "large", tuple(Node(f"Scene {n}", text, branches(n)) for n in range(count)), "Scene 0"
    )
