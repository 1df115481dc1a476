"""Children's word accuracy against a fixed warp factor, and what each form of warping costs."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Drawing

import kanosa
from benchmarks.data import AN4, PROJECT
from benchmarks.measure import Figure, cpu_seconds
from benchmarks.peers import Installed
from benchmarks.sentences import word_error
from benchmarks.strings import DIGIT_LOOP
from benchmarks.voices import CHILDREN, adult_phones, an4_phones
from kanosa.adaptation.vtln import FACTORS
from kanosa.corpus import read_corpus
from kanosa.features import FrontEnd
from kanosa.hmm.alignment import widening_beams
from kanosa.model.acoustic import AcousticModel
from kanosa.model.model import Model, ModelKind
from kanosa.training.augmentation import AugmentationSource
from kanosa.training.cache import Cache
from kanosa.training.dataset import Dataset
from kanosa.training.feature_store import FeatureStore
from kanosa.training.flat_start import equal_sentence_alignment
from kanosa.training.recipes.sentences import SEARCH_SETTINGS
from kanosa.training.shards import TrainingUtterance, sentence_tasks
from kanosa.training.topology import connected_word_topology
from kanosa.training.trainer import Trainer
from kanosa.workers import Workers

PICTURE = PROJECT / "docs" / "warps.png"
_FORMS = {"feature": "#0f766e", "model": "#c2410c"}


def classic_digits() -> kanosa.Recognizer:
    """Nine single Gaussians a digit; a silence of three states of four, which loops back."""
    digits = {*DIGIT_LOOP.upper().split(), "OH"}
    strings = [r for r in read_corpus(AN4 / "train.csv") if set(r.text.split()) <= digits]
    front_end = FrontEnd(16_000, mean_removal=1)
    features = FeatureStore.of(front_end, AugmentationSource.of([], front_end.rate), Cache())
    tasks = sentence_tasks([TrainingUtterance(r, r.text.split()) for r in strings], copies=0)
    dataset = Dataset.read(tasks, lambda _: features, Workers(), "Reading")
    trainer = Trainer(dataset, widening_beams(250))
    words = sorted({word for r in strings for word in r.text.split()})
    inventory, transitions = connected_word_topology(dict.fromkeys(words, 9), 1e-3)
    flat = trainer.flat_start(sum(transitions.sizes) - 1, 0.05)
    acoustic = AcousticModel(front_end, transitions, flat, flat.weights)
    kind, takes = ModelKind("gmm", "words", "connected"), dict.fromkeys(inventory.words, 1)
    model = Model(kind, acoustic, inventory, SEARCH_SETTINGS, takes)
    model = trainer.reestimate_aligned(model, partial(equal_sentence_alignment, inventory))
    sizes = np.where(np.isin(np.arange(flat.state_count), inventory.pause_states), 4, 1)
    five_passes = partial(trainer.reestimate, passes=5)
    model = trainer.grow_mixtures(five_passes(model), sizes, five_passes)
    return kanosa.Recognizer(model)


def curves(_: Installed) -> Iterator[Figure]:
    """children's digit strings at each fixed warp; it draws docs/warps.png"""
    models = {
        "Classic digit models": classic_digits(),
        "Phones from AN4": an4_phones(),
        "Phones from all adults": adult_phones(),
    }
    drawing = Drawing(figsize=(10, 3.4), layout="constrained")
    for axes, (name, model) in zip(
        drawing.subplots(1, 3, sharey=True), models.items(), strict=True
    ):
        for form, colour in _FORMS.items():

            def accuracy(warp: float | str) -> float:
                listener = model.expecting(rules=DIGIT_LOOP, vtln=form, warp=warp)  # noqa: B023
                return 100 - word_error(listener, CHILDREN)

            fixed, chosen = list(map(accuracy, FACTORS.tolist())), accuracy("utterance")
            axes.plot(FACTORS, fixed, "o-", color=colour, markersize=3, label=f"{form}, fixed")
            axes.axhline(chosen, color=colour, linestyle=":", label=f"{form}, chosen")
            yield Figure(f"{name}, {form}: best, at {FACTORS[np.argmax(fixed)]}", max(fixed), "%")
            yield Figure(f"{name}, {form}: chosen for each utterance", chosen, "%")
        axes.axvspan(0.88, 1.12, color="#eef0f4", zorder=0, label="the classic grid")
        axes.set(title=name, xlabel="warp factor")
    drawing.axes[0].set(ylabel="word accuracy, %")
    axes.legend(fontsize=8, loc="lower center")
    drawing.savefig(PICTURE, dpi=90)


def cost(_: Installed) -> Iterator[Figure]:
    """AN4's test set from samples, with its unigram, against no warping"""
    sounds = [recording.read() for recording in read_corpus(AN4 / "test.csv")]

    def seconds(**options: Any) -> float:
        listener = an4_phones().expecting(lm=AN4 / "an4.lm", **options)
        return cpu_seconds(partial(lambda own: deque(own.recognize_all(sounds, 1), 0), listener), 4)

    plain = seconds(vtln="off")
    for form in _FORMS:
        ratio, target = seconds(vtln=form, warp=0.96) / plain, 1.05 if form == "model" else None
        yield Figure(f"{form}, at a factor already chosen", ratio, "times", at_most=target)
        yield Figure(f"{form}, choosing for each utterance", seconds(vtln=form) / plain, "times")
