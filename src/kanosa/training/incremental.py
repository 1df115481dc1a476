"""Incremental training: a model of isolated words gains or loses some, without its old takes."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from kanosa.blas import single_threaded_blas
from kanosa.corpus import Recording
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.emissions import Emissions
from kanosa.errors import refuse_all, require
from kanosa.features import Encoder
from kanosa.hmm import em
from kanosa.hmm.transitions import Transitions
from kanosa.language.labels import is_counter_example
from kanosa.language.network import SILENCE
from kanosa.model.model import Model
from kanosa.training.counter_examples import read_counter_examples
from kanosa.training.dataset import Dataset
from kanosa.training.front_ends import front_end_for
from kanosa.training.isolated_words import read_words, train_words, with_rejection, word_recipe
from kanosa.training.options import TrainingOptions
from kanosa.training.recipes.words import stretched, take_counts
from kanosa.training.review import close_rivals, review_additions
from kanosa.training.topology import isolated_word_inventory
from kanosa.training.trainer import Trainer
from kanosa.workers import Workers

_NOT_GROWABLE = (
    "a model of whole words that was trained on sentences cannot gain or lose any; "
    "give recognize --words, --grammar or --lm"
)
_log = logging.getLogger(__name__)


def with_words(
    model: Model, recordings: Sequence[Recording], options: TrainingOptions, workers: Workers
) -> Model:
    """Add new words. Takes of a word that the model has are added to those it was trained on."""
    require(model.kind.is_isolated_words, _NOT_GROWABLE)
    vocabulary, inventory = Vocabulary(model), model.inventory
    options = replace(options, method=model.kind.method, units="words", speech="isolated")
    recordings = [replace(r, text=vocabulary.known(r.text) or r.text) for r in recordings]
    others = read_counter_examples(
        options.others, recordings, inventory.words, inventory.counter_examples
    )
    require(recordings or others, "there is nothing to add; give a corpus, or others")
    model.acoustic.front_end.prepare()
    dataset = read_words([*recordings, *others], options, workers, model.acoustic.front_end)
    with single_threaded_blas:
        known = dataset.only(inventory.lexicon)
        new = dataset.only(dataset.words.keys() - known.words.keys())
        review_additions(model, known)
        grown = _with_more_takes(_without_garbage_words_like(model, new), known)
        if new.words:
            added = word_recipe(options).train_to_join(model, new)
            grown = _assembled((grown, list(grown.inventory.units)), (added, list(new.words)))
        return with_rejection(grown, dataset)


def with_whole_words(model: Model, takes: Sequence[Recording], workers: Workers) -> Model:
    """Train a hybrid's `whole_words` on takes of words that its lexicon has, as `train` would."""
    encoder, vocabulary = model.acoustic.front_end, Vocabulary(model)
    assert isinstance(encoder, Encoder)
    takes = [replace(take, text=vocabulary.known(take.text) or take.text) for take in takes]
    options = TrainingOptions("encoder", "words", "isolated", encoder=encoder.size)
    # They must hear what the hybrid does, since a search runs the encoder once for both.
    old = model.whole_words
    own = old.acoustic.front_end if old else front_end_for(options, encoder.rate)
    assert isinstance(own, Encoder)
    own = replace(encoder, centre=own.centre, projection=own.projection)
    if old:
        words = with_words(old.with_acoustic(front_end=own), takes, options, workers)
    else:
        words = train_words(read_words(takes, options, workers, own), options)
    return replace(model, whole_words=words)


def without_words(model: Model, words: Sequence[str]) -> Model:
    """Remove some words, and leave the models of the others as they are."""
    require(model.kind.is_isolated_words or model.kind.has_phones, _NOT_GROWABLE)
    vocabulary = Vocabulary(model)
    unknown = [vocabulary.untaught(word) for word in words if not vocabulary.known(word)]
    refuse_all(unknown, "words are unknown")
    dropped = set(map(vocabulary.known, words))
    require(set(model.takes) - dropped, "that would leave no words; start from a new model instead")
    if model.kind.has_phones:
        return _without_pronunciations(model, dropped)
    return _assembled((model, [unit for unit in model.inventory.units if unit not in dropped]))


def _without_pronunciations(model: Model, dropped: Collection[str | None]) -> Model:
    """Take words out of a phone model's lexicon. Its phones serve the others as before."""
    advice = "is in the model's n-gram; give recognize --words, --grammar or --lm without it"
    in_ngram = [word for word in (model.ngram.words if model.ngram else ()) if word in dropped]
    refuse_all([f"{word}: {advice}" for word in in_ngram], "words cannot be removed")

    def kept[Value](table: Mapping[str, Value]) -> dict[str, Value]:
        return {word: value for word, value in table.items() if word not in dropped}

    inventory = replace(model.inventory, lexicon=kept(model.inventory.lexicon))
    if words := model.whole_words:
        words = (
            _assembled((words, list(kept(words.inventory.units)))) if kept(words.takes) else None
        )
    takes, durations = kept(model.takes), kept(model.durations)
    return replace(model, inventory=inventory, takes=takes, durations=durations, whole_words=words)


def _without_garbage_words_like(model: Model, new: Dataset) -> Model:
    """Remove the garbage words that fit new words, since a counter-example may now be taught."""
    commands = new.only(take_counts(new))
    while model.inventory.counter_examples:
        rivals = close_rivals(model, commands).items()
        stale = {word: rival.word for word, rival in rivals if is_counter_example(rival.word)}
        if not stale:
            break
        _log.warning("Forgetting one of the others that sounds like: %s", ", ".join(stale))
        model = _assembled((model, [u for u in model.inventory.units if u not in stale.values()]))
    return model


def _with_more_takes(model: Model, dataset: Dataset) -> Model:
    """Update the words' emissions by MAP, with the old takes' occupancy as the prior's weight."""
    if not dataset.words:
        return model
    trainer = Trainer(replace(dataset, features=stretched(dataset.features, model.inventory)))
    parameters, old_occupancy = model.acoustic.parameters, model.acoustic.occupancy
    statistics = parameters.total(trainer.e_step(model, em.VITERBI)(parameters)).sums
    emissions = parameters.emissions
    statistics[emissions.rows_of(model.inventory.pause_states)] = 0
    model = model.with_acoustic(
        emissions=emissions.map_updated(statistics, old_occupancy),
        occupancy=(old_occupancy + emissions.occupancy(statistics)).astype(np.float32),
    )
    more = take_counts(dataset)
    return replace(model, takes={word: n + more.get(word, 0) for word, n in model.takes.items()})


def _assembled(*parts: tuple[Model, Sequence[str]]) -> Model:
    """Return a model of the named units of each part. The first gives the silence, and all else."""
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
        inventory=isolated_word_inventory(sizes),
        acoustic=replace(
            first.acoustic,
            transitions=transitions,
            emissions=reduce(lambda a, b: a.joined(b), chosen),
            occupancy=np.concatenate(occupancies),
        ),
        takes=dict(sorted(takes.items())),
    )
