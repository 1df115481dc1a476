"""Compiling and searching networks of triphones, against scoring each sentence on its own."""

import math
from itertools import product

import numpy as np
import pytest

from kanosa.decoding.continuous import ContinuousDecoder
from kanosa.decoding.vocabulary import SearchNetwork, Vocabulary
from kanosa.emissions import Gaussians
from kanosa.errors import KanosaError
from kanosa.features import FrontEnd
from kanosa.features.speech import Speech
from kanosa.hmm.transitions import Transitions
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE, word_loop
from kanosa.language.ngram import END
from kanosa.language.smoothing import estimate
from kanosa.model import compiling
from kanosa.model.acoustic import AcousticModel
from kanosa.model.inventory import Inventory, Unit
from kanosa.model.model import Model, ModelKind, SearchSettings
from kanosa.model.tying import LEAF, Tying

NAMES = ["sil", "sp", "p", "q", "r"]
WORDS = {"p": ["p"], "pq": ["pq"], "rq": ["rq", "rrq"], "pqr": ["pqr"], "prq": ["prq"]}
STAY, SKIP, LONG_PAUSE, VARIANT = 0.4, 0.7, -1.0, -0.5
STATES, FRAMES = 12, 5
SETTINGS = SearchSettings(lm_weight=2, word_penalty=0.3, beam=np.inf, confidence_scale=0.2)


class System:
    """Phones of one state, which random trees choose by their context."""

    def __init__(self, seed, cross_word):
        self.random, self.cross_word = np.random.default_rng(seed), cross_word
        self.questions = self.random.random((8, len(NAMES))) < 0.5
        self.nodes = [[LEAF, state, 0, 0] for state in range(len(NAMES))]
        for root in range(2, len(NAMES)):
            self._branch(root, 3)
        matrices = [
            np.array([[0, 1 - skip, skip], [0, STAY, 1 - STAY], [0, 0, 0]]) for skip in (0, SKIP)
        ]
        units = {name: Unit((root,), int(name == "sp")) for root, name in enumerate(NAMES)}
        lexicon = {
            word: tuple(Pronunciation(tuple(own), VARIANT * n) for n, own in enumerate(variants))
            for word, variants in WORDS.items()
        } | {SILENCE: (Pronunciation(("sp",)), Pronunciation(("sil",), LONG_PAUSE))}
        means = self.random.normal(0, 1.5, (STATES, 2)).astype(np.float32)
        acoustic = AcousticModel(
            FrontEnd(8000, cepstra=1, delta_windows=()),
            Transitions.of(matrices),
            Gaussians(means, np.ones_like(means)),
            np.ones(STATES),
        )
        tying = Tying(np.array(self.nodes), self.questions, cross_word, 0, (1,))
        self.model = Model(
            ModelKind("gmm", "words", "connected"),
            acoustic,
            Inventory(units, lexicon, tying),
            SETTINGS,
        )
        frames = self.random.normal(0, 1.5, (FRAMES, 2)).astype(np.float32)
        self.speech = Speech(frames, np.arange(FRAMES) / 100, np.zeros(FRAMES, np.float32))
        self.scores = self.model.acoustic.emissions.log_scores(frames, np.arange(STATES))

    def _branch(self, node, depth):
        if not depth:
            self.nodes[node] = [LEAF, self.random.integers(STATES), 0, 0]
            return
        children = [len(self.nodes), len(self.nodes) + 1]
        self.nodes += [None, None]
        self.nodes[node] = [self.random.integers(3), self.random.integers(8), *children]
        for child in children:
            self._branch(child, depth - 1)

    def _state(self, phone, *context):
        field, question, yes, no = self.nodes[NAMES.index(phone)]
        while field != LEAF:
            answer = self.questions[question, context[field]]
            field, question, yes, no = self.nodes[yes if answer else no]
        return question

    def score(self, words):
        """The best over pronunciations, pauses and durations."""
        best, pauses = -math.inf, {"": SKIP, "sp": 1 - SKIP, "sil": math.exp(LONG_PAUSE)}
        for spelling, gaps in product(
            product(*(enumerate(WORDS[word]) for word in words)),
            product(pauses, repeat=len(words) + 1),
        ):
            phones = [(gaps[0], 0)]
            for (_, own), gap in zip(spelling, gaps[1:], strict=True):
                phones += [(p, (i == 0) + 2 * (i == len(own) - 1)) for i, p in enumerate(own)]
                phones.append((gap, 0))
            if 0 < len(phones := [phone for phone in phones if phone[0]]) <= FRAMES:
                weight = sum(math.log(pauses[gap]) for gap in gaps) + VARIANT * sum(
                    n for n, _ in spelling
                )
                best = max(best, weight + self._best_durations(self._states(phones)))
        return best - SETTINGS.word_penalty * len(words)

    def _states(self, phones):
        def neighbour(others, hidden):
            names = [name for name, _ in others if name != "sp"]
            return NAMES.index(names[0]) if names and (self.cross_word or not hidden) else 0

        return [
            self._state(
                name,
                neighbour(phones[:i][::-1], place & 1),
                neighbour(phones[i + 1 :], place & 2),
                place,
            )
            for i, (name, place) in enumerate(phones)
        ]

    def _best_durations(self, states):
        best = np.array([0.0] + [-np.inf] * len(states))
        for scores in self.scores:
            best = np.append(-np.inf, np.maximum(best[1:], best[:-1]) + scores[states])
        return best[-1] + len(states) * math.log(1 - STAY) + (FRAMES - len(states)) * math.log(STAY)


def all_sentences():
    every = (words for size in range(FRAMES + 1) for words in product(WORDS, repeat=size))
    return [words for words in every if sum(map(len, words)) <= FRAMES]


@pytest.mark.parametrize("with_ngram", [False, True])
@pytest.mark.parametrize("cross_word", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_the_search_finds_the_best_sentence_and_only_true_rivals(seed, cross_word, with_ngram):
    system = System(seed, cross_word)
    text = [list(map(str, system.random.choice(list(WORDS), 3))) for _ in range(12)]
    ngram = estimate(text, 3, WORDS)
    if with_ngram:
        search = ContinuousDecoder(*Vocabulary(system.model).for_ngram(ngram))
    else:
        search = ContinuousDecoder(
            system.model, SearchNetwork(word_loop(dict.fromkeys(WORDS, 0.0)))
        )
        # Under a grammar, a pause scores as the filler where that fits better.
        filler = search.scored(system.speech).frames[:, -1:]
        system.scores[:, :2] = np.maximum(system.scores[:, :2], filler)

    def total(words):
        language = sum(ngram.log_probability(w, words[:i]) for i, w in enumerate([*words, END]))
        return system.score(words) + SETTINGS.lm_weight * language * with_ngram

    expected = {" ".join(words): total(words) for words in all_sentences()}
    result = search.decode_speech(system.speech)
    assert expected[result.text or ""] == pytest.approx(max(expected.values()), abs=1e-4)

    def paths(node, words, score):
        if node == len(result.lattice.times) - 1:
            yield " ".join(words), score
        for link in result.lattice.links:
            if link.source == node:
                yield from paths(
                    link.target, words + [link.word] * bool(link.word), score + link.score
                )

    found = list(paths(0, [], 0.0))
    best = dict(sorted(found, key=lambda path: path[1]))
    assert len(best) > 5
    assert best[result.text or ""] == pytest.approx(max(expected.values()), abs=1e-4)
    assert all(score <= expected[text] + 1e-4 for text, score in best.items())
    ranked = sorted(best.values(), reverse=True)[:5]
    listed = [best[guess.text] for guess in result.alternatives]
    assert listed == pytest.approx([score for score in ranked if score != best.get("")], abs=1e-9)

    leaving = [link.source == 0 for link in result.lattice.links]
    assert np.dot(result.lattice.posteriors, leaving) == pytest.approx(1)
    weights = dict.fromkeys(best, 0.0)
    for text, score in found:
        weights[text] += math.exp(SETTINGS.confidence_scale * score)
    for word in result.words:
        holding = sum(weight for text, weight in weights.items() if word.word in text.split())
        assert 0 < word.confidence <= holding / sum(weights.values()) + 1e-6


def test_a_network_that_would_grow_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(compiling, "MOST_UNITS", 20)
    with pytest.raises(KanosaError, match="passes the limit"):
        ContinuousDecoder(
            System(0, True).model, SearchNetwork(word_loop(dict.fromkeys(WORDS, 0.0)))
        )
