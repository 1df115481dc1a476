# ruff: noqa: RUF001  It is written in the phonetic alphabet.
"""The units of `any`, the variants of a word, and the gradients by which a language is learnt."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kanosa.arrays import Ragged
from kanosa.emissions import Softmax
from kanosa.features.tdnn import TdnnLayer, neighbours
from kanosa.language.g2p import GraphemeToPhoneme
from kanosa.language.ipa import UNITS, as_units
from kanosa.language.lexicon_files import read_lexicon
from kanosa.training.hybrid.fine_tuning import gradients

G2P = GraphemeToPhoneme(is_universal=True)


def ways(word, language):
    return [" ".join(way.units) for way in G2P.speaking(language, UNITS)([word])[word]]


@pytest.mark.parametrize(
    ("phones", "language", "units"),
    [
        ("ˈt̪ʰ aɪ k k ɔ̃", None, "tʰ a ɪ kː ɔ̃"),
        ("d͡ʑ ɡʱ ɭ̆ ɦ", None, "dʑ ɡʰ ɭ h"),
        ("t ʃ tʃ", None, "t ʃ tʃ"),
        ("i ç t", None, "i ç t"),
        ("a˥˩ 5 ˧", None, "a"),
        ("c ɟ cʰ r.", "hi", "tʃ dʒ tʃʰ ɽ"),
        ("c ɟ", "hu", "c ɟ"),
        ("s̪ t̪ː a.ː", "ar", "sˤ tˤ aː"),
        ("ɭ y ɭʲ", "ru", "l ɨ lʲ"),
        ("ts.h ɑɜ onɡ5", "cmn", "ʈʂʰ ɑ o ŋ"),
        ("k ʲ a", None, "kʲ a"),
    ],
)
def test_transcriptions_become_units(phones, language, units):
    assert " ".join(as_units(phones.split(), language)) == units


def test_each_unit_is_read_as_itself():
    assert [as_units([unit]) for unit in UNITS] == [(unit,) for unit in UNITS]
    assert len(set(UNITS)) == len(UNITS)


@given(st.lists(st.text(st.characters(max_codepoint=0x36F), max_size=5), max_size=6))
def test_any_text_gives_only_units(phones):
    assert set(as_units(phones)) <= set(UNITS)


@pytest.mark.parametrize(
    ("word", "said"),
    [("चार", "tʃ aː ɾ"), ("पाच", "p aː ts"), ("मांडणे", "m a ɳ ɖ ɳ eː"), ("पंधरा", "p ʌ n dʰ ɾ aː")],
)
def test_marathi_has_the_variants_that_its_spelling_hides(word, said):
    assert said in ways(word, "mr")


def test_marathi_retroflexes_are_not_its_dentals():
    assert set(ways("टाळ", "mr")).isdisjoint(ways("ताल", "mr"))
    assert ways("टाळ", "mr") == ways("टाळ", "MR") == ["ʈ aː ɭ", "ʈ a ɭ"]


def test_the_variants_hold_more_of_wiktionarys_marathi_than_espeak_alone(shared):
    lexicon = read_lexicon(shared / "lexicons/marathi-wikipron.tsv")
    words = sorted({word for word, _ in lexicon})[::8]
    # Wiktionary has other symbols for the same Marathi sounds, and marks no length.
    same = str.maketrans("ʌɪʊɕʑʋɽr", "əiuʃʒvɖɾ", "ː")

    def plain(units):
        return "".join(units).translate(same)

    found = G2P.speaking("mr", UNITS)(words)
    truths = {word: {plain(as_units(way.units)) for way in lexicon[word]} for word in found}
    first = np.mean([plain(own[0].units) in truths[word] for word, own in found.items()])
    every = np.mean([any(plain(u) in truths[w] for u, _ in own) for w, own in found.items()])
    assert every > max(first + 0.1, 0.8)


def test_words_need_a_language():
    assert G2P(["पाणी"]) == {}


@pytest.mark.parametrize("seed", range(3))
def test_the_gradients_are_pytorchs(seed):
    random = np.random.default_rng(seed)

    def normal(*shape):
        return random.normal(size=shape).astype(np.float32)

    shapes = ((6 * 3, 6, 1), (6 * 3, 9, 2), (9 * 3, 9, 3), (9, 5, 0))
    layers = [TdnnLayer(normal(rows, size), normal(size) + 2, step) for rows, size, step in shapes]
    softmax = Softmax(normal(4, 5), normal(4), normal(4))
    frames = Ragged.of([normal(count, 6) for count in (7, 1, 12)])
    targets = random.integers(4, size=20)

    weights = [torch.tensor(own, requires_grad=True) for layer in layers for own in layer[:2]]
    values = torch.tensor(frames.values)
    for matrix, bias, (_, size, step) in zip(weights[::2], weights[1::2], shapes, strict=True):
        spliced = values[neighbours(frames.lengths, step)].flatten(1) if step else values
        outputs = torch.rms_norm((spliced @ matrix + bias).relu(), [size], eps=1e-24)
        values = values + outputs if values.shape == outputs.shape else outputs
    logits = values @ torch.tensor(softmax.matrix).T + torch.tensor(softmax.biases)
    torch.nn.functional.cross_entropy(logits, torch.tensor(targets), reduction="sum").backward()

    for ours, theirs in zip(gradients(layers, softmax, frames, targets), weights, strict=True):
        np.testing.assert_allclose(ours, theirs.grad, atol=2e-4)
