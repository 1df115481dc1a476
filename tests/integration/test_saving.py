"""Every kind of save, with the process killed in its midst, and with the disk full."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kanosa.story.books import BUNDLED

# The limit on a file's size stops each write half way. Its signal kills, unless it is ignored.
PROGRAM = """
import os, resource, signal, sys
from pathlib import Path
import kanosa, kanosa.cli
from kanosa.corpus.collecting import save_take
from kanosa.corpus import read_corpus
from kanosa.htk.running import run_tool
from kanosa.studio.library import StoryLibrary

def command(line):
    return lambda: kanosa.cli.cli(line.split(), standalone_mode=False)

library, model = StoryLibrary(Path("stories")), kanosa.load("m.kanosa")
take = read_corpus("words")[0]
SAVES = [
    lambda: model.save("out/m.kanosa"),
    command("lm words -o out/a.arpa"),
    command("evaluate m.kanosa words --report out/a.html --jobs 1"),
    command("align m.kanosa words -o out --format ctm --jobs 1"),
    command("story pack dragon -o out/a.zip"),
    command("htk export m.kanosa -o out/htk"),
    lambda: library.save("dragon", library.book("dragon").story, library.version("dragon")),
    lambda: save_take(take.read(), take.audio.parent),
    lambda: run_tool("HCopy", ["-C", "config", str(take.audio), "out/a.mfc"]) and sys.exit(7),
]

def files():
    paths = (path for path in Path().rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if path.suffix != ".tmp"}

for number, save in enumerate(SAVES):
    save()
    before = files()
    for handling in (signal.SIG_DFL, signal.SIG_IGN):
        if not os.fork():
            signal.signal(signal.SIGXFSZ, handling)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))
            try:
                save()
            except (kanosa.KanosaError, SystemExit, kanosa.cli.click.ClickException):
                os._exit(7)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        assert status == (7 if handling == signal.SIG_IGN else -signal.SIGXFSZ), (number, status)
        assert files() == before, (number, files().keys() ^ before.keys())
print("survived", len(SAVES))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_the_old_files_survive(model_file, word_folders):
    folder = Path(word_folders).parent
    shutil.copy(model_file, folder / "m.kanosa")
    shutil.copytree(BUNDLED / "dragon", folder / "stories/dragon")
    (folder / "out").mkdir()
    (folder / "config").write_text("SOURCEFORMAT = WAV\nTARGETKIND = MFCC\nTARGETRATE = 100000\n")
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=folder, capture_output=True, text=True
    )
    assert done.stdout.endswith("survived 9\n"), done.stderr[-1500:]
