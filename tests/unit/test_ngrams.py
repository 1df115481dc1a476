"""N-grams: estimating them, their files, and the automaton that the search follows."""

import gzip
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

import kanosa
from kanosa.errors import KanosaError
from kanosa.hmm.backoff import follow
from kanosa.language.arpa import read_arpa, write_arpa
from kanosa.language.ngram import END, START
from kanosa.language.smoothing import estimate

SMALL = """Some prose about \\data\\ and ngram 1=nr.

\\data\\
ngram 1=5
ngram 2=4
ngram 3=2

\\1-grams:
-0.9 b -0.3
-99 <s> -0.5
-0.5 a -0.2
-0.7 </s> -99
-1.1 c -0.4

\\2-grams:
-0.2 <s> a -0.1
-0.4 a b -0.25
-0.6 b </s>
-0.3 b a -0.15

\\3-grams:
-0.1 <s> a b
-0.05 c c a

\\end\\
"""


def by_the_book(text, words):
    """The log10 probability of the last word, straight from an ARPA file's lines."""
    rows = [line.split() for line in text.splitlines() if line.startswith("-")]
    table = {}
    for probability, *rest in rows:
        backoff = float(rest.pop()) if rest[-1].startswith("-") else 0.0
        table[tuple(rest)] = float(probability), backoff

    def score(gram):
        return (
            table[gram][0] if gram in table else table.get(gram[:-1], (0, 0))[1] + score(gram[1:])
        )

    return score(tuple(words[-3:]))


def written(tmp_path, text, name="lm.arpa"):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return tmp_path / name


def random_sentences(seed, count=60):
    random = np.random.default_rng(seed)
    chances = random.dirichlet(np.ones(8) / 2)
    return [
        list(map(str, random.choice(list("abcdefgh"), random.integers(1, 7), p=chances)))
        for _ in range(count)
    ]


@pytest.mark.parametrize("words", [w for n in range(4) for w in product("abc", repeat=n)])
def test_the_automaton_scores_a_sentence_as_the_file_does(tmp_path, words):
    ngram, sentence = read_arpa(written(tmp_path, SMALL)), [START, *words, END]
    expected = sum(by_the_book(SMALL, sentence[:stop]) for stop in range(2, len(sentence) + 1))
    histories = ngram.histories(np.zeros(0), np.zeros(0), 2.0)
    history, total = histories.start, 0.0
    for word in sentence[1:]:
        weight, history = follow.py_func(histories, history, ngram.numbers[word])
        total += weight
    assert total == pytest.approx(2 * expected * math.log(10), abs=1e-4)


@pytest.mark.parametrize(("seed", "order"), list(product(range(3), (1, 2, 3, 4))))
def test_an_estimate_sums_to_one_after_any_history_and_survives_its_file(tmp_path, seed, order):
    write_arpa(estimate(random_sentences(seed), order, ["unseen"]), tmp_path / "lm.arpa.gz")
    ngram = read_arpa(tmp_path / "lm.arpa.gz")
    for before in [[], ["unseen"], ["a", "unseen", "b"], *random_sentences(seed)[:8], ["h"] * 3]:
        words = set(ngram.words) - {START}
        total = sum(math.exp(ngram.log_probability(word, before)) for word in words)
        assert total == pytest.approx(1, abs=1e-4)


def test_a_bigram_follows_chen_and_goodmans_formulae():
    sentences = [list(map(str, row)) for row in np.random.default_rng(0).zipf(1.5, (300, 5)) % 200]
    pairs = Counter(p for s in sentences for p in zip([START, *s], [*s, END], strict=True))
    singles = Counter(word for _, word in pairs)

    def interpolated(counts, among, key, lower):
        times = Counter(counts.values())
        y = times[1] / (times[1] + 2 * times[2])
        discount = {0: 0} | {n: n - (n + 1) * y * times[n + 1] / times[n] for n in (1, 2, 3)}
        spared = sum(discount[min(counts[other], 3)] for other in among)
        own = counts[key] - discount[min(counts[key], 3)]
        return (own + spared * lower) / sum(counts[other] for other in among)

    ngram = estimate(sentences, 2)
    for before, word in product("1239", ["1", "2", "17", END]):
        single = interpolated(singles, singles, word, 1 / len(singles))
        among = [pair for pair in pairs if pair[0] == before]
        expected = interpolated(pairs, among, (before, word), single)
        assert ngram.log_probability(word, [before]) == pytest.approx(math.log(expected), abs=1e-5)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n"),
        lambda text: text.replace("<s>", "<S>").replace("</s>", "</S>").replace("=", " = "),
        lambda text: text.replace("\\end\\\n", ""),
    ],
)
def test_a_file_as_people_save_it_is_the_same(tmp_path, resave):
    clean, other = (read_arpa(written(tmp_path, text)) for text in (SMALL, resave(SMALL)))
    assert other.words == clean.words
    np.testing.assert_equal(other.orders, clean.orders)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\n\\data\\", "", "not an ARPA n-gram"),
        ("-0.4 a b", "-0.4 a x", "line 17: has the word x, which no 1-gram lists"),
        ("-0.4 a b -0.25", "-0.4 a", "line 17: should hold a number, 2 words"),
        ("-0.4 a b", "-0,4 a b", "line 17: has a word where a number"),
        ("-0.4 a b", "nan a b", "line 17: has a number that cannot be"),
        ("-0.4 a b", "0.4 a b", "line 17: has a number that cannot be"),
        ("-1.1 c", "-1.1 a", "line 13: lists a a second time"),
        ("-0.05 c c a\n\n\\end\\", "", "holds 1 of its 2 3-grams; is it cut short"),
        ("ngram 2=4", "ngram 2=3", "line 19: is one 2-gram more"),
        ("ngram 2=4", "ngram 2=40000000000", "line 5: passes the limit"),
        ("\\2-grams", "\\3-grams", r"line 15: should be \\2-grams"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(KanosaError, match=rf"lm\.arpa.*{message}"):
        read_arpa(written(tmp_path, SMALL.replace(old, new)))


def test_a_truncated_compressed_file_is_refused(tmp_path):
    (tmp_path / "lm.gz").write_bytes(gzip.compress(SMALL.encode())[:-30])
    with pytest.raises(KanosaError, match="damaged"):
        read_arpa(tmp_path / "lm.gz")


def test_an4s_own_model_loads(shared):
    ngram = read_arpa(shared / "corpora/an4/an4.lm")
    assert [len(order.grams) for order in ngram.orders] == [107, 1]
    assert ngram.log_probability("APRIL", ["A"]) == pytest.approx(-2.0253 * math.log(10))


def test_prose_and_a_manifest_give_the_same_model(tmp_path):
    prose = written(tmp_path, 'The cat sat.  "Well, the dog." दिवा बंद। the cat\n\n', "prose.txt")
    rows = "audio;text\n1.wav;the cat sat\n2.wav;Well the dog\n3.wav;दिवा बंद\n4.wav;the cat\n"
    for source in (prose, written(tmp_path, rows, "list.txt")):
        kanosa.lm(source, source.with_suffix(".arpa"), words=["CAT", "bird"])
    assert (tmp_path / "prose.arpa").read_bytes() == (tmp_path / "list.arpa").read_bytes()
    assert set(read_arpa(tmp_path / "prose.arpa").words[2:]) == {
        *("Well", "bird", "cat", "dog", "sat", "the", "दिवा", "बंद")
    }
    with pytest.raises(KanosaError, match="is kept"):
        kanosa.lm(prose, prose)


def test_a_no_break_space_is_part_of_a_word(tmp_path):
    (path := tmp_path / "a.arpa").write_text(
        "\\data\\\nngram 1=4\n\\1-grams:\n"
        "-1 <s>\n-1 </s>\n-1 10\xa0000\n-1 New\xa0York -0.5\n\\end\\\n",
        "utf-8",
    )
    assert list(read_arpa(path).words) == ["<s>", "</s>", "10\xa0000", "New\xa0York"]
