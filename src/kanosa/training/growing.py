"""Adding words to a model of single words, and removing them, without the old recordings."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kanosa.arrays import Integers
from kanosa.corpus import Recording
from kanosa.emissions import Codebook, Gaussians
from kanosa.emissions.editing import Editable, gathered, restored, rows_of
from kanosa.errors import refuse_all, require
from kanosa.hmm import em
from kanosa.hmm.transitions import Transitions
from kanosa.language.labels import is_decoy
from kanosa.language.network import SILENCE, one_word_of
from kanosa.model.model import Model
from kanosa.model.refusal import UNSET
from kanosa.search.expectation import Vocabulary
from kanosa.training.codebooks import train_tables
from kanosa.training.counter_examples import read_counter_examples
from kanosa.training.mixtures import POOLED_VARIANCE_SHARE, average_variance
from kanosa.training.options import TrainingOptions
from kanosa.training.review import likeness, review_additions
from kanosa.training.takes import Handful
from kanosa.training.teaching import Teaching, read_takes
from kanosa.training.thresholds import rehearsed
from kanosa.training.whole_words import emissions_of, inventory_for
from kanosa.training.words import counts_of, finished, lesson_for, word_models
from kanosa.workers import Workers, single_threaded_blas

_NOT_GROWABLE = (
    "only a model that was taught single words can lose them, or gain whole ones; "
    "for this one, give recognize --words, --grammar or --lm"
)
_log = logging.getLogger(__name__)


def with_words(
    model: Model, recordings: Sequence[Recording], options: TrainingOptions, workers: Workers
) -> Model:
    """Takes of a word that the model has are added to those that it was trained on."""
    require(model.refusal, _NOT_GROWABLE)
    vocabulary, inventory = Vocabulary(model), model.inventory
    options = replace(options, method=model.method, units="words", speech="isolated")  # type: ignore[arg-type]
    recordings = [replace(r, text=vocabulary.known(r.text) or r.text) for r in recordings]
    others = read_counter_examples(options.others, recordings, inventory.words, inventory.decoys)
    require(recordings or others, "there is nothing to add; give a corpus, or others")
    model.front_end.prepare()
    teaching = read_takes([*recordings, *others], lambda _: model.front_end, options, workers)
    with single_threaded_blas:
        again = teaching.only(inventory.lexicon)
        new = teaching.only(teaching.words.keys() - again.words.keys())
        review_additions(model, again)
        grown = _with_more_takes(_without_decoys_of(model, new), again)
        if new.words:
            fresh = _matching_models(model, new, options)
            grown = _assembled((grown, list(grown.inventory.units)), (fresh, list(new.words)))
        return finished(grown, teaching)


def without_words(model: Model, words: Sequence[str]) -> Model:
    require(model.refusal, _NOT_GROWABLE)
    vocabulary = Vocabulary(model)
    refuse_all([vocabulary.fault(w) for w in words if not vocabulary.known(w)], "words are unknown")
    dropped = set(map(vocabulary.known, words))
    require(set(model.takes) - dropped, "that would leave no words; train a new model instead")
    return _assembled((model, [unit for unit in model.inventory.units if unit not in dropped]))


def _without_decoys_of(model: Model, teaching: Teaching) -> Model:
    """What was once an example of no command may now be taught as one."""
    words = teaching.only(counts_of(teaching))
    while model.inventory.decoys:
        rankings = rehearsed(model, words).items()
        rivals = {word: found[0] for word, own in rankings if (found := likeness(model, word, own))}
        if not (stale := {word: rival for word, rival in rivals.items() if is_decoy(rival)}):
            break
        _log.warning("Forgetting one of the others that sounds like: %s", ", ".join(stale))
        model = _assembled((model, [u for u in model.inventory.units if u not in stale.values()]))
    return model


def _matching_models(model: Model, teaching: Teaching, options: TrainingOptions) -> Model:
    """The new words alone, trained so that their scores can be compared with the old ones'."""
    old = emissions_of(model)
    if isinstance(old, Codebook):
        options = replace(options, states=model.parameters.transitions.sizes[1])
        lesson = lesson_for(teaching, options)
        assert model.transform is not None
        guide = lesson.start(options.init)
        parameters, occupancy = train_tables(lesson, guide, model.transform, old.codewords)
        return replace(
            model,
            inventory=lesson.inventory,
            parameters=parameters,
            occupancy=occupancy.astype(np.float32),
            takes=counts_of(teaching),
            refusal=None,
        )
    fresh = word_models(teaching, options)
    if isinstance(old, Gaussians) and isinstance(new := emissions_of(fresh), Gaussians):
        # They were drawn towards their own average, and must be towards the whole model's.
        shift = average_variance(old, model.occupancy) - average_variance(new, fresh.occupancy)
        new = new.replace(covariances=new.covariances + POOLED_VARIANCE_SHARE * shift)
        return replace(fresh, parameters=em.Parameters(fresh.parameters.transitions, new))
    return fresh


def _with_more_takes(model: Model, teaching: Teaching) -> Model:
    if not (words := teaching.words):
        return model
    emissions, more = emissions_of(model), counts_of(teaching)
    graphs = dict(zip(words, model.compile([one_word_of([w]) for w in words]).graphs, strict=True))

    def share(handful: Handful) -> em.Share:
        states = len(model.inventory.units[handful.word].states)
        frames = teaching.frames.with_copies(handful).frames.stretched_to(states)
        batch = em.Batch(graphs[handful.word], model.transformed(frames))
        return em.gather(model.parameters, [batch], em.VITERBI)

    added = em.summed(model.parameters, map(share, teaching.handfuls)).emissions
    added[rows_of(emissions, np.array(model.inventory.units[SILENCE].states))] = 0
    merged = emissions.updated(restored(emissions, model.occupancy) + added)
    if isinstance(merged, Gaussians) and isinstance(emissions, Gaussians):
        merged = emissions.replace(means=merged.means)  # Variances stay pooled, as they were.
    counts = added.sum(axis=1) if isinstance(emissions, Codebook) else added[:, 0]
    return replace(
        model,
        parameters=em.Parameters(model.parameters.transitions, merged),
        occupancy=(model.occupancy + counts).astype(np.float32),
        takes={word: n + more.get(word, 0) for word, n in model.takes.items()},
    )


def _assembled(*parts: tuple[Model, Sequence[str]]) -> Model:
    """A model of the named units of each. The first gives the silence, and all else."""
    first, sizes, matrices, takes = parts[0][0], dict[str, int](), [], dict[str, int]()
    chosen: list[tuple[Editable, Integers]] = []
    occupancies = []
    for model, names in parts:
        units = {name: model.inventory.units[name] for name in names}
        states = np.concatenate([unit.states for unit in units.values()])
        chosen.append((emissions_of(model), states))
        occupancies.append(model.occupancy[rows_of(*chosen[-1])])
        matrices += [model.parameters.transitions.matrix(unit.matrix) for unit in units.values()]
        sizes |= {name: len(unit.states) for name, unit in units.items() if name != SILENCE}
        takes |= {name: model.takes[name] for name in names if name in model.takes}
    assert first.refusal
    thresholds = {word: first.refusal.thresholds.get(word, UNSET) for word in takes}
    transitions = Transitions.of(matrices, first.parameters.transitions.floor)
    return replace(
        first,
        inventory=inventory_for(sizes),
        parameters=em.Parameters(transitions, gathered(*chosen)),
        occupancy=np.concatenate(occupancies),
        takes=dict(sorted(takes.items())),
        refusal=first.refusal._replace(thresholds=thresholds),
    )
