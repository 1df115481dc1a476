"""HTK's own command lines, against what HTK 3.4.1 made of them."""

import contextlib
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from htk_comparison import (
    codebooks_of,
    frames_of,
    macros_of,
    network_of,
    same_features,
    same_models,
    same_networks,
    same_numbers,
    same_text,
    sentences_of,
)

from kanosa.htk.running import run_tool

CASES = """
    discrete discrete-decode hbuild hcompv hcopy-edge hcopy-kinds hcopy-options hcopy-rates
    hcopy-sources hcopy-storage hcopy-wav-variants hdman herest-binary herest-flat herest-mixtures
    herest-parallel herest-phones herest-tee hhed-clone hhed-mixup hhed-silence hinit hled-expand
    hled-timed hled-triphones hlist hlstats hparse hrest hresults-an4 hresults-small hvite-align
    hvite-bigram hvite-decode hvite-nbest hvite-output-flags labels-escapes too-short
    adapt-cmllr adapt-mllr herest-map
""".split()  # noqa: SIM905
JUDGED_OTHERWISE = {"hhed-tree", "hquant", "hsgen"}

# The only commands that fail in HTK and not in Kanosa, by their case and log. Each codes a valid
# WAV file. HTK's error 6251 there is a limit of its reader, on which no recipe can rely.
ONLY_HTK_FAILS = {
    ("hcopy-wav-variants", "extensible.log"): "the extensible header only wraps plain PCM samples",
    ("hcopy-wav-variants", "pcm24.log"): "24-bit PCM is what many recorders write",
    ("hcopy-wav-variants", "pcm32.log"): "32-bit PCM is the same sound on a finer scale",
    ("hcopy-wav-variants", "float32.log"): "32-bit floats are what audio editors export",
}


@pytest.fixture
def replay(shared, tmp_path, monkeypatch):
    """Runs a case in a copy of its folder. Returns the folders of our files and of HTK's."""

    def run(case):
        source = shared / "htk-reference"
        shutil.copytree(source / case, tmp_path / case, copy_function=shutil.copyfile)
        (tmp_path / case).chmod(0o755)
        for name in ("common", "audio"):
            (tmp_path / name).symlink_to(source / name)
        monkeypatch.chdir(tmp_path / case)
        (out := tmp_path / case / "out").mkdir()
        lines = (source / case / "cmd").read_text().splitlines()
        listed = source / case / "exit-status"
        for line, status in zip(
            lines, listed.read_text().split() if listed.exists() else "0" * len(lines), strict=True
        ):
            command, _, printed = line.removesuffix(" 2>&1").partition(" > ")
            tool, *words = shlex.split(command)
            with contextlib.ExitStack() as stack:
                file = stack.enter_context((out.parent / (printed or "printed")).open("w"))
                stack.enter_context(contextlib.redirect_stdout(file))
                stack.enter_context(
                    contextlib.redirect_stderr(file) if "2>&1" in line else contextlib.nullcontext()
                )
                found = run_tool(tool, words)
            if reason := ONLY_HTK_FAILS.get((case, Path(printed).name)):
                assert found == 0 != int(status), f"{line} should work: {reason}"
            else:
                assert found == int(status), line
        return out, source / case / "expected"

    return run


def test_every_case_is_accounted_for(shared):
    found = {path.parent.name for path in (shared / "htk-reference").glob("*/cmd")}
    assert found == {*CASES, *JUDGED_OTHERWISE}


@pytest.mark.parametrize("case", CASES)
def test_a_case_gives_htks_files(replay, case):
    out, expected = replay(case)
    faults = []
    for path in sorted(expected.iterdir()):
        log = path.with_suffix(".log")
        has_failed = log.exists() and b"FATAL" in log.read_bytes()
        if (case, log.name) in ONLY_HTK_FAILS:
            assert has_failed
            assert b"ERROR" not in (out / log.name).read_bytes()
        elif has_failed and path.suffix not in (".log", ".txt"):  # Kanosa leaves no wreckage.
            assert not (out / path.name).exists()
        elif path.suffix != ".acc":
            try:
                compare(path.name, (out / path.name).read_bytes(), path.read_bytes())
            except AssertionError as error:
                faults.append(f"{path.name}: {str(error)[:600]}")
    assert not faults, "\n".join(faults)


def test_the_wav_files_that_htk_refuses_are_read_rightly(replay):
    out, _ = replay("hcopy-wav-variants")
    for _, log in ONLY_HTK_FAILS:
        name = Path(log).stem
        samples, _ = soundfile.read(out.parent / f"{name}.wav")
        content = (out / f"{name}.htk").read_bytes()
        np.testing.assert_allclose(
            np.frombuffer(content, ">i2", offset=12), 32_768 * samples, atol=1
        )


def compare(name, ours, theirs):
    if name.endswith((".htk", ".vq")):
        return same_features(ours, theirs, "<" if "littleendian" in name else ">")
    if theirs.startswith(b"~a"):
        # Biases run up to 100, and show HTK's single precision.
        both = (re.split(r"(?<=<BIAS> 39\n)(.*)", each.decode()) for each in (ours, theirs))
        for found, expected, slack in zip(*both, (0, 0.05, 2e-3), strict=True):
            same_text(found, expected, absolute=slack)
        return None
    if theirs.startswith(b"~"):
        return same_models(ours, theirs)
    found, expected = (
        re.sub(r"\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}", "", each.decode()) for each in (ours, theirs)
    )
    if name.endswith("log"):
        numbers = [set(re.findall(r"\[([-+]\d{4})\]", text)) for text in (found, expected)]
        assert ("FATAL" in found) == ("FATAL" in expected)
        assert numbers[0] & numbers[1] or "FATAL" not in expected
    elif name.endswith(".slf"):
        same_networks(found, expected, 6 if "dial" in name else 4)
    elif name.endswith(".lat"):
        assert best_of_lattice(found)[0] == best_of_lattice(expected)[0]
        assert best_of_lattice(found)[1] == pytest.approx(best_of_lattice(expected)[1], abs=0.05)
    elif name in ("stats", "counts.txt"):  # In the order of a hash table.
        same_text(
            *(
                "\n".join(sorted(re.sub(r"(?m)^ *\d+ +(?=\")| +(?= )", "", text).splitlines()))
                for text in (found, expected)
            )
        )
    elif "Results Analysis" in expected or name.endswith("dict"):
        assert found == expected
    else:
        same_text(
            found,
            expected,
            relative=1e-5,
            absolute=0.03 if name.endswith((".mlf", ".rec")) else 1.1e-3,
        )
    return None


def best_of_lattice(text):
    words, leaving, start = network_of(text)

    def best(node):
        if node not in known:
            ways = [
                (best(target)[0] + sound - 20 * (words[target] != "!NULL"), best(target)[1])
                for target, _, sound in leaving[node]
            ]
            score, said = max(ways, default=(0, []))
            known[node] = score, [words[node], *said]
        return known[node]

    known = {}
    return best(start)[::-1]


def test_trees_tie_the_states_that_htks_do(replay):
    """Which of several equal models is the physical one, and a leaf's number, are arbitrary."""
    found, expected = (tied_system(folder) for folder in replay("hhed-tree"))
    assert found["sharing"] == expected["sharing"]
    assert found["physical"] == expected["physical"]
    assert found["trees"] == expected["trees"]
    for users, words in expected["states"].items():
        same_numbers(found["states"][users], words, min(users))


def tied_system(folder):
    macros, users, groups = macros_of((folder / "tied.mmf").read_bytes()), {}, {}
    for logical, *other in map(str.split, (folder / "tiedlist").read_text().splitlines()):
        groups.setdefault(physical := [logical, *other][-1], set()).add(logical)
        for index, state in enumerate(word for word in macros[f"~h{physical}"] if word[:2] == "~s"):
            users.setdefault(state, set()).add((logical, index))
    trees = (folder / "trees").read_text().split("\n\n")[1:]
    return {
        "sharing": set(map(frozenset, users.values())),
        "physical": set(map(frozenset, groups.values())),
        "states": {frozenset(own): macros[state] for state, own in users.items()},
        "trees": {tree.split()[0]: len(re.findall("'.*'", tree)) for tree in trees if tree.strip()},
    }


def test_codebooks_distort_no_more_than_htks(replay, shared):
    out, expected = replay("hquant")
    names = (shared / "htk-reference/common/digits/isolated.scp").read_text().split()
    frames = np.concatenate([frames_of((out.parent / name).read_bytes()) for name in names])
    for name in ("linear.vq", "tree.vq", "diagonal.vq", "streams.vq"):
        (head, ours), (expected_head, theirs) = (
            codebooks_of((each / name).read_text()) for each in (out, expected)
        )
        assert head == expected_head
        for stream, *both in zip(np.split(frames, len(ours), axis=1), ours, theirs, strict=True):
            found, allowed = (
                np.square(stream[:, None] - own).sum(axis=2).min(axis=1).mean() for own in both
            )
            assert found <= allowed, name


def test_generated_sentences_are_the_networks(replay):
    out, expected = replay("hsgen")
    sentences = [tuple(line.split()) for line in (out / "sentences.txt").read_text().splitlines()]
    short = {sentence for sentence in sentences if len(sentence) <= 7}
    assert len(sentences) == 20
    assert set() < short <= sentences_of((out.parent / "dial.slf").read_text(), 7).keys()
    found, theirs = (
        re.sub(r"[\d.]+|[a-z ]+$", "", (each / "numbered.txt").read_text(), flags=re.M)
        for each in (out, expected)
    )
    assert found == theirs
