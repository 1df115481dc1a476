"""Damaged copies of every kind of file that Kanosa reads: each may be refused, and nothing worse.

python tests/fuzzing.py FOLDER [EXAMPLES] [NAME]... runs under a cap on memory and on time.
For a long run, set NUMBA_BOUNDSCHECK=1 and a NUMBA_CACHE_DIR of its own.
"""

import contextlib
import copy
import io
import logging
import os
import re
import resource
import shlex
import shutil
import signal
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import kanosa
from benchmarks.data import DATA
from kanosa.audio.files import as_wav
from kanosa.cli.demo import SAMPLE
from kanosa.corpus import read_corpus
from kanosa.htk.running import run_tool
from kanosa.language.lexicon_files import read_lexicon
from kanosa.model.container import Contents, read_contents, write_contents
from kanosa.story import books, checks
from kanosa.story.story import Story
from kanosa.story.twine import as_twee
from kanosa.training.questions import read_questions

MODELS = Path(__file__).with_name("models")
MOST_BYTES, MOST_SECONDS = 8 << 30, 60
TOKENS = b"-1 0 1 2 255 65536 2147483647 99999999999999999999 1e308 nan inf -0.5 ::".split()
TOKENS += [bytes([mark]) for mark in b"\"'\\()[]{}<>|*;,=$~.\0\xff\n\t"]
VALUES = [-1, 0, 1, 3, 10**6, 2**40, 0.5, 1e30, float("nan"), "", "x", None, True, [], [0], {}]
HTK_CASES = """
    hbuild hcopy-sources hdman herest-binary hhed-silence hhed-tree hinit hled-timed hlist hparse
    hresults-small hvite-decode hvite-nbest discrete-decode adapt-mllr
"""


def damaged(content, random):
    parts = re.findall(rb"[\w.+-]+|.", content, re.DOTALL)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(min(len(parts), random.choice([30, 300, 10**9])))
        own, other = parts[at], random.choice(parts)
        parts[at] = random.choice(
            [b"", other, own + other, own * 300, *random.choices(TOKENS, k=4)]
        )
    return b"".join(parts[: random.choice([None] * 6 + [at])])


def text_target(name, content, read):
    def attempt(random):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(
            damaged(content if isinstance(content, bytes) else content.encode(), random)
        )
        read(Path(name))

    return attempt


def model_target(path, take):
    """With a right checksum, as from a faulty program."""
    original = read_contents(path)

    def attempt(random):
        description, arrays = copy.deepcopy(original)
        if random.random() < 0.5:
            holder, key = description, random.choice(list(description))
            while isinstance(inner := holder[key], dict | list) and inner and random.random() < 0.9:
                holder = inner
                key = random.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
            holder[key] = random.choice(VALUES)
        else:
            array = arrays[name := random.choice(sorted(arrays))]
            if array.size:
                array.flat[random.randrange(array.size)] = np.array(
                    random.choice([-1, 0, 7, 10**6, np.nan])
                ).astype(array.dtype)
            shapes = [
                array[1:],
                array[..., 1:],
                array.ravel(),
                array[:0],
                array.astype(float),
                array.astype(np.int32),
            ]
            arrays[name] = random.choice([array] * 6 + shapes)
        write_contents(Path("m.kanosa"), Contents(description, arrays), durable=False)
        model = kanosa.load("m.kanosa")
        model.recognize(take)
        model.spot(take, model.words[:2])

    return attempt


def writable_copy(source, target):
    for path in filter(Path.is_file, source.rglob("*")):
        (own := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        own.write_bytes(path.read_bytes())


def htk_target(case):
    source = DATA / "htk-reference"

    def attempt(random):
        shutil.rmtree("case", ignore_errors=True)
        writable_copy(source / case, Path("case"))
        writable_copy(source / case / "expected", Path("case/out"))
        line = random.choice((source / case / "cmd").read_text().splitlines())
        tool, *words = shlex.split(line.removesuffix(" 2>&1").partition(" > ")[0])
        with contextlib.chdir("case"):
            inputs = [
                at
                for at, word in enumerate(words)
                if Path(word).is_file() and Path(word).stat().st_size < 300_000
            ]
            if inputs and (content := Path(words[at := random.choice(inputs)]).read_bytes()):
                words[at] = f"damaged-{Path(words[at]).name}"
                Path(words[at]).write_bytes(damaged(content, random))
                run_tool(tool, words)

    for name in ("common", "audio"):
        if not Path(name).exists():
            writable_copy(source / name, Path(name))
    return attempt


def targets():
    take = read_corpus(SAMPLE / "test.csv")[0]
    phones, english = kanosa.load(MODELS / "phones.kanosa"), kanosa.load("en-gmm")
    one, two = phones.words[:2]
    dragon = books.read_book(books.BUNDLED / "dragon")

    def hear(kind):
        return lambda path: phones.expecting(**{kind: path}).recognize(take)

    def open_story(path):
        with books.opened(path) as book:
            as_twee(book.story)
            checks.problems_in(book, english)

    def kaldi(path):
        path.with_name("wav.scp").write_text(f"r {take.audio}\n")
        path.with_name("text").write_text("u word\n")
        read_corpus(path.parent)[0].read()

    kanosa.lm([f"{one} {two}", two], "seed.arpa")
    page = '<tw-storydata name="a" startnode="1">'
    page += '<tw-passagedata pid="1" name="A" position="1,2">[[go-&gt;A]]</tw-passagedata>'
    texts = {
        "a.csv": (f'Title\naudio;text;speaker\n{take.audio};"a b";x\n', read_corpus),
        "kaldi/segments": ("u r 0.0 0.5\n", kaldi),
        "a.dict": ("READ(2)  R EH1 D\nread [x] 0.4 r eh d sp # a\nपाणी\tp a ɳ i\n", read_lexicon),
        "a.questions": (
            'QS "L" { a-*,b-* }\nv: a b\n',
            lambda path: read_questions(path, {"a": 0, "b": 1}),
        ),
        "a.words": (f"{one}\n{two} {one}\n", hear("words")),
        "a.arpa": (Path("seed.arpa").read_bytes(), hear("lm")),
        "a.gram": (f"$a = {one} | {two};\n( [ {one} ] < $a > {{ {two} }} )", hear("grammar")),
        "a.jsgf": (
            f"#JSGF V1.0;\ngrammar g;\n<a> = /2/ {one} {{t}} | /1/ {two};\n"
            "public <b> = <a>+ [<a>];",
            hear("grammar"),
        ),
        "a.twee": ((dragon.folder / "story.twee").read_bytes()[:700], open_story),
        "a.html": (page, open_story),
        "a.zip": (
            books.Book(Story("a", dragon.story.nodes[-1:]), dragon.folder).packed(),
            open_story,
        ),
        "a.wav": (as_wav(take.read()), phones.recognize),
        "a.opus": (take.audio.read_bytes(), phones.recognize),
    }
    yield from ((name, text_target(name, *own)) for name, own in texts.items())
    yield from ((path.name, model_target(path, take)) for path in sorted(MODELS.glob("*.kanosa")))
    if DATA.exists():
        yield from ((case, htk_target(case)) for case in HTK_CASES.split())


def main(folder, examples="20", *chosen):
    def too_slow(*_):
        raise RuntimeError("it hangs")

    os.chdir(folder)
    logging.disable()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, too_slow)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    faults = {}

    def fuzz(name, attempt):
        @settings(
            max_examples=int(examples),
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.randoms(use_true_random=True))
        def tried(random):
            signal.alarm(MOST_SECONDS)
            try:
                with (
                    contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), errors="replace")),
                    contextlib.redirect_stderr(io.TextIOWrapper(io.BytesIO(), errors="replace")),
                ):
                    attempt(random)
            except kanosa.KanosaError:
                pass
            except Exception as error:
                stack = [
                    own
                    for own in traceback.extract_tb(error.__traceback__)
                    if "kanosa" in own.filename
                ]
                place = " < ".join(
                    f"{Path(own.filename).name}:{own.lineno}" for own in stack[:-4:-1]
                )
                faults[place] = f"{name}: {place}: {error!r:.150}"

        print(name, file=sys.stderr, flush=True)  # In case the process dies.
        tried()

    for name, attempt in targets():
        if name in chosen or not chosen:
            fuzz(name, attempt)
    print(*faults.values(), f"{len(faults)} faults", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
