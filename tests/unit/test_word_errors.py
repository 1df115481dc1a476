"""Word alignment, against NIST's sclite."""

import re
import subprocess

import numpy as np

from kanosa.language.word_errors import WordErrors, paired


def test_counts_equal_sclites(tmp_path, sclite):
    random = np.random.default_rng(0)
    sides = [
        [list(random.choice(list("abcde"), random.integers(least, 12))) for _ in range(500)]
        for least in (1, 0)
    ]
    for name, sentences in zip(("said", "heard"), sides, strict=True):
        lines = (f"{' '.join(words)} (s_{number:03})\n" for number, words in enumerate(sentences))
        (tmp_path / name).write_text("".join(lines))
    arguments = ["-r", "said", "trn", "-h", "heard", "trn", "-i", "spu_id", "-o", "pra", "stdout"]
    printed = subprocess.run(
        [*sclite, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    theirs = re.findall(r"Scores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", printed.stdout)
    ours = [WordErrors.of(paired(said, heard))[1:] for said, heard in zip(*sides, strict=True)]
    assert ours == [tuple(map(int, counts)) for counts in theirs]


def test_pairs_keep_both_sentences():
    assert paired(["a", "b", "c"], ["x", "a", "c", "c"]) == [
        (None, "x"),
        ("a", "a"),
        ("b", "c"),
        ("c", "c"),
    ]
    assert WordErrors.of(paired(["a", "b"], [])) == (2, 0, 2, 0)
