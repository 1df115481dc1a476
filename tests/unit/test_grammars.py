"""Grammars, against Python's regular expressions; and what is said of bad ones."""

import math
import re
import time
from itertools import product

import numpy as np
import pytest

from kanosa.errors import KanosaError
from kanosa.language.grammar import grammar_network
from kanosa.language.grammar_syntax import read_grammar
from kanosa.language.labels import words_of
from kanosa.language.network import Tag


class Plain:
    def grouped(self, typed):
        return words_of(" ".join(typed))

    def is_pause(self, word, in_grammar):
        return word == "sil"


def sentences(text, longest=4, empty_loops=False):
    """Each sentence of up to so many words, with its tags and its best weight."""
    network, found = grammar_network(text, Plain(), empty_loops), {}

    def walk(node, words, tags, weight):
        if node in network.finals:
            key = " ".join(words)
            found[key] = max(found.get(key, (-math.inf,)), (weight, tags))
        for source, target, word, own in network.arcs:
            if source == node and (len(words) < longest or not isinstance(word, str)):
                said = [word] if isinstance(word, str) else []
                meant = (word.text,) if isinstance(word, Tag) else ()
                walk(target, words + said, tags + meant, weight + own)

    walk(0, [], (), 0.0)
    return found


def random_expression(random, depth):
    """The same language in HTK's notation, in JSGF and as a pattern."""
    kind = int(random.integers(6)) if depth else 0
    if kind == 0:
        return ("abc"[random.integers(3)],) * 3
    htk, jsgf, pattern = random_expression(random, depth - 1)
    if kind <= 2:
        more, sign = random_expression(random, depth - 1), "|" * (kind == 2)
        return (
            f"({htk} {sign} {more[0]})",
            f"({jsgf} {sign} {more[1]})",
            f"({pattern}{sign}{more[2]})",
        )
    if kind == 3:
        return f"[{htk}]", f"[{jsgf}]", f"({pattern})?"
    if kind == 4:
        return f"{{{htk}}}", f"({jsgf})*", f"({pattern})*"
    return f"<{htk}>", f"({jsgf})+", f"({pattern})+"


@pytest.mark.parametrize("seed", range(40))
def test_both_notations_accept_what_a_regular_expression_does(seed):
    htk, jsgf, pattern = random_expression(np.random.default_rng(seed), 4)
    every = (letters for size in range(5) for letters in product("abc", repeat=size))
    expected = {" ".join(letters) for letters in every if re.fullmatch(pattern, "".join(letters))}
    assert set(sentences(f"$x = {htk};\n( $x )", empty_loops=True)) == expected
    assert (
        set(
            sentences(
                f"#JSGF V1.0;\ngrammar g;\n<x> = {jsgf};\npublic <y> = <x>;", empty_loops=True
            )
        )
        == expected
    )


def test_jsgf_weights_tags_quotes_and_special_rules():
    found = sentences(
        """#JSGF V1.0 UTF-8 mr;
        grammar home.lights;  // A comment.
        /** Another. */
        public <order> = (/3/ दिवा {light} | /1/ "छताचा पंखा" {fan \\}} | /0/ दार) <lights.state>;
        <state> = चालू {on} | बंद {off} <NULL> | उघड <VOID>;
        public <stop> = थांबा!;"""
    )
    third = math.log(1 / 3)
    assert found == {
        "दिवा चालू": (0, ("light", "on")),
        "दिवा बंद": (0, ("light", "off")),
        "छताचा पंखा चालू": (third, ("fan }", "on")),
        "छताचा पंखा बंद": (third, ("fan }", "off")),
        "थांबा": (0, ()),
    }


def test_right_recursion_does_not_leak_into_other_alternatives():
    found = sentences("public <s> = x | <list>; <list> = a [b <more>]; <more> = <list>;", 5)
    assert set(found) == {"x", "a", "a b a", "a b a b a"}


def test_pauses_may_be_named_and_looped():
    assert set(sentences("# My grammar\n( {sil} < a | sil > b sil )", 3)) == {"b", "a b", "a a b"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("$a = x | y;\n( $a [ z )", r"line 2, column 10: \) cannot stand here; is a \] missing"),
        ("$a = x | y\n$b = z;\n( $a )", r"line 2, column 4: .*is a ; missing"),
        ("$digit = x;\n(  $digits )", r"line 2, column 4: \$digits is not defined; is it \$digit"),
        ("( a | | b )", "line 1, column 7: .*a word"),
        ("( a b", r"line 1, column 6: the grammar ends too soon; is a \) missing"),
        ("", "ends too soon"),
        ("$a = x; $a = y; ($a)", r"line 1, column 9: \$a is defined twice"),
        ("( a\n  { [b] } )", "line 2, column 3: this loop can match nothing"),
        ("public <a> = (b* | c)+;", "line 1, column 14: this loop can match nothing"),
        ("public <a> = (b* {t} | c)+;", "line 1, column 14: this loop can match nothing"),
        ("public <a> = <a> x | y;", "line 1, column 14: <a> begins with itself"),
        ("public <a> = [x] <b>;\n<b> = <a> | y;", "line 2, column 7: <a> begins with itself"),
        ("$a = $a x | y; ($a)", r"\$a begins with itself"),
        ("public <a> = x <a> y | z;", "line 1, column 16: <a> may use itself only at its very end"),
        ("public <a> = x <a>;", "allows no sentence"),
        ("public <a> = x <VOID> | <NULL>;", "allows no sentence"),
        ("public <a> = /2/ x | y;", "line 1, column 14: give a /weight/ to every"),
        ("#JSGF V1.0;\n<a> = x;", "no rule is public"),
        ("#JSGF V1.0;\nimport <b.*>;\npublic <a> = x;", "line 2, column 1: imports are not read"),
        ("(" * 5000 + "a" + ")" * 5000, "nest deeper than the limit"),
        (
            "$a0 = x y;" + "".join(f"$a{n + 1} = $a{n} $a{n};" for n in range(40)) + "($a40)",
            "limit of",
        ),
        ("a " * 1_100_000, "limit of 2,000,000 characters"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_grammar_is_refused_at_once_with_its_place(text, message):
    started = time.process_time()
    with pytest.raises(KanosaError, match=message):
        grammar_network(text, Plain())
    assert time.process_time() - started < 20  # It could otherwise run for ever.


def test_a_hash_within_a_rule_is_never_lost():
    rule = "#JSGF V1.0;\n# A remark.\npublic <a> = one /* ; */ |\n{} | two;\n# Another; one.\n"
    assert set(sentences(rule.format("  #1"))) == {"one", "#1", "two"}
    assert set(sentences(rule.format("#"))) == {"one", "#", "two"}
    with pytest.raises(KanosaError, match="line 4, column 3: within a rule, # is ambiguous"):
        sentences(rule.format("  # key"))
    text = "/* Title\n# Notes\n*/\npublic <a> = one {http://x} | \n#1;\n# A remark"
    assert set(sentences(text)) == {"one", "#1"}
    assert set(sentences("# Keys\n( one |\n#maybe |\ntwo )\n# ( three )")) == {"one", "two"}


def test_a_qualified_name_binds_only_within_its_own_grammar():
    text = "grammar com.acme.g; <digit> = one; public <a> = <{}.digit>;"
    assert set(sentences(text.format("g"))) == set(sentences(text.format("com.acme.g"))) == {"one"}
    with pytest.raises(KanosaError, match=r"<other\.g\.digit> is another grammar's"):
        sentences(text.format("other.g"))


def test_a_tag_may_follow_right_recursion():
    found = sentences("public <a> = stop {end} | (go <a> {on}) {more};", 3)
    assert {words: sorted(tags) for words, (_, tags) in found.items()} == {
        "stop": ["end"],
        "go stop": ["end", "more", "on"],
        "go go stop": ["end", "more", "more", "on", "on"],
    }


@pytest.mark.parametrize(
    ("declared", "saved", "word"),
    [
        ("ISO8859-1", "latin-1", "café"),
        ("ISO8859-5 ru", "iso8859-5", "да"),
        ("GBK", "gbk", "模式"),
        ("JIS ja", "iso2022_jp", "みず"),
        ("ISO8859-1", "utf-8", "café"),
    ],
)
def test_a_jsgf_header_names_the_encoding(tmp_path, declared, saved, word):
    (path := tmp_path / "g").write_bytes(
        f"#JSGF V1.0 {declared};\npublic <a> = {word};".encode(saved)
    )
    assert set(sentences(read_grammar(path))) == {word}
