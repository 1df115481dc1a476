"""Adding words to a model of single words, and removing them, without the old recordings."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from kanosa.blas import single_threaded_blas
from kanosa.corpus import Recording
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.emissions import Accumulator, Codebook, Emissions, Gaussians
from kanosa.errors import refuse_all, require
from kanosa.hmm import em
from kanosa.hmm.transitions import Transitions
from kanosa.language.labels import is_counter_example
from kanosa.language.network import SILENCE, one_word_of
from kanosa.model.model import Model
from kanosa.training.codebooks import train_tables
from kanosa.training.counter_examples import read_counter_examples
from kanosa.training.mixtures import POOLED_VARIANCE_SHARE, average_variance
from kanosa.training.options import TrainingOptions
from kanosa.training.takes import Handful
from kanosa.training.teaching import Teaching, read_takes
from kanosa.training.whole_words import inventory_for
from kanosa.training.words import counts_of, finished, lesson_for, word_models
from kanosa.workers import Workers

_NOT_GROWABLE = (
    "only a model that was taught single words can lose them, or gain whole ones; "
    "for this one, give recognize --words, --grammar or --lm"
)
_log = logging.getLogger(__name__)


def with_words(
    model: Model, recordings: Sequence[Recording], options: TrainingOptions, workers: Workers
) -> Model:
    """Takes of a word that the model has are added to those that it was trained on."""
    require(model.kind.is_isolated_words, _NOT_GROWABLE)
    vocabulary, inventory = Vocabulary(model), model.inventory
    options = replace(options, method=model.kind.method, units="words", speech="isolated")
    recordings = [replace(r, text=vocabulary.known(r.text) or r.text) for r in recordings]
    others = read_counter_examples(
        options.others, recordings, inventory.words, inventory.counter_examples
    )
    require(recordings or others, "there is nothing to add; give a corpus, or others")
    model.acoustic.front_end.prepare()
    teaching = read_takes(
        [*recordings, *others], lambda _: model.acoustic.front_end, options, workers
    )
    with single_threaded_blas:
        again = teaching.only(inventory.lexicon)
        new = teaching.only(teaching.words.keys() - again.words.keys())
        grown = _with_more_takes(model, again)
        if new.words:
            fresh = _matching_models(model, new, options)
            grown = _assembled((grown, list(grown.inventory.units)), (fresh, list(new.words)))
        return finished(grown, teaching)


def without_words(model: Model, words: Sequence[str]) -> Model:
    require(model.kind.is_isolated_words, _NOT_GROWABLE)
    vocabulary = Vocabulary(model)
    refuse_all([vocabulary.fault(w) for w in words if not vocabulary.known(w)], "words are unknown")
    dropped = set(map(vocabulary.known, words))
    require(set(model.takes) - dropped, "that would leave no words; train a new model instead")
    return _assembled((model, [unit for unit in model.inventory.units if unit not in dropped]))


def _matching_models(model: Model, teaching: Teaching, options: TrainingOptions) -> Model:
    """The new words alone, trained so that their scores can be compared with the old ones'."""
    old = model.acoustic.emissions
    if isinstance(old, Codebook):
        options = replace(options, states=model.acoustic.transitions.sizes[1])
        lesson = lesson_for(teaching, options)
        assert model.acoustic.transform is not None
        guide = lesson.start(options.init)
        parameters, occupancy = train_tables(lesson, guide, model.acoustic.transform, old.codewords)
        return replace(
            model,
            inventory=lesson.inventory,
            acoustic=replace(
                model.acoustic, **vars(parameters), occupancy=occupancy.astype(np.float32)
            ),
            takes=counts_of(teaching),
        )
    fresh = word_models(teaching, options)
    if isinstance(old, Gaussians) and isinstance(new := fresh.acoustic.emissions, Gaussians):
        # They were drawn towards their own average, and must be towards the whole model's.
        shift = average_variance(old, model.acoustic.occupancy) - average_variance(
            new, fresh.acoustic.occupancy
        )
        new = new.replace(covariances=new.covariances + POOLED_VARIANCE_SHARE * shift)
        return fresh.with_acoustic(emissions=new)
    return fresh


def _with_more_takes(model: Model, teaching: Teaching) -> Model:
    if not (words := teaching.words):
        return model
    emissions, more = model.acoustic.emissions, counts_of(teaching)
    graphs = dict(zip(words, model.compile([one_word_of([w]) for w in words]).graphs, strict=True))

    def share(handful: Handful) -> Accumulator:
        states = len(model.inventory.units[handful.word].states)
        frames = teaching.frames.with_copies(handful).frames.stretched_to(states)
        batch = em.Batch(graphs[handful.word], model.acoustic.transformed(frames))
        return em.VITERBI.accumulate(model.acoustic.parameters, [batch])

    added = model.acoustic.parameters.total(map(share, teaching.handfuls)).sums
    added[emissions.rows_of(model.inventory.pause_states)] = 0
    merged = emissions.map_updated(added, model.acoustic.occupancy)
    occupancy = (model.acoustic.occupancy + emissions.occupancy(added)).astype(np.float32)
    return replace(
        model.with_acoustic(emissions=merged, occupancy=occupancy),
        takes={word: n + more.get(word, 0) for word, n in model.takes.items()},
    )


def _assembled(*parts: tuple[Model, Sequence[str]]) -> Model:
    """A model of the named units of each. The first gives the silence, and all else."""
    first, sizes, matrices, takes = parts[0][0], dict[str, int](), [], dict[str, int]()
    chosen: list[Emissions] = []
    occupancies = []
    for model, names in parts:
        units = {name: model.inventory.units[name] for name in names}
        states = np.concatenate([unit.states for unit in units.values()])
        chosen.append(model.acoustic.emissions.selected(states))
        occupancies.append(model.acoustic.occupancy[model.acoustic.emissions.rows_of(states)])
        matrices += [model.acoustic.transitions.matrix(unit.matrix) for unit in units.values()]
        sizes |= {name: len(unit.states) for name, unit in units.items() if name != SILENCE}
        takes |= {name: model.takes[name] for name in names if name in model.takes}
    transitions = Transitions.of(matrices, first.acoustic.transitions.floor)
    return replace(
        first,
        inventory=inventory_for(sizes),
        acoustic=replace(
            first.acoustic,
            transitions=transitions,
            emissions=reduce(lambda a, b: a.joined(b), chosen),
            occupancy=np.concatenate(occupancies),
        ),
        takes=dict(sorted(takes.items())),
    )
