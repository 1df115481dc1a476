"""What a model can hold, and its file."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

import kanosa
from kanosa.arrays import Ragged
from kanosa.emissions import Codebook, Discrete, Gaussians, Streams
from kanosa.errors import KanosaError
from kanosa.features import FrontEnd
from kanosa.hmm import em
from kanosa.hmm.transitions import Transitions, left_to_right, parallel
from kanosa.hmm.viterbi import GraphDecoder
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import WordArc, WordNetwork
from kanosa.model.acoustic import AcousticModel
from kanosa.model.container import read_contents, write_contents
from kanosa.model.inventory import Inventory, Unit
from kanosa.model.model import Model, ModelKind
from kanosa.model.storage import load_model, save_model
from kanosa.training.recipes.sentences import SEARCH_SETTINGS
from kanosa.workers import Workers

WORD_LOOP = WordNetwork(
    [WordArc(0, 1, "ab", -1.0), WordArc(0, 1, "c"), WordArc(1, 0, None, -2.0)], {1: 0.0}
)


@pytest.fixture
def phone_model():
    """Shared states and matrices, a skippable unit, uneven mixtures, streams and variants."""
    skippable = np.array([[0, 0.5, 0.5], [0, 0.5, 0.5], [0, 0, 0]])
    units = {
        "a": Unit((0, 1), 0),
        "b": Unit((2, 1), 0),
        "c": Unit((3, 2, 0, 3), 1),
        "gap": Unit((4,), 2),
    }
    lexicon = {
        "ab": (Pronunciation(("a", "b", "gap"), -0.1), Pronunciation(("b", "gap"), -2.0)),
        "c": (Pronunciation(("c", "gap")),),
    }
    means = np.float32([[0], [10], [11], [20], [30], [40]])
    mixtures = Gaussians(means, np.ones_like(means), sizes=[1, 2, 1, 1, 1])
    codebook = Codebook(np.float32([[0], [1]]), Discrete(np.full((5, 2), 0.5, np.float32)))
    transitions = Transitions.of([left_to_right(2), parallel(4), skippable])
    emissions = Streams([mixtures, codebook], [1, 0.5])
    front_end = FrontEnd(8000, shift_seconds=0.02, cepstra=1, delta_windows=())
    transform = np.float32([[0, 1], [2, 0]]).T
    acoustic = AcousticModel(front_end, transitions, emissions, np.ones(11), transform=transform)
    return Model(
        ModelKind("gmm", "words", "connected"), acoustic, Inventory(units, lexicon), SEARCH_SETTINGS
    )


def frames_of(states):
    return Ragged.of([np.float32([[10 * state, 0] for state in states])])


def test_a_phone_system_decodes_the_same_after_saving(phone_model, tmp_path):
    save_model(phone_model, tmp_path / "phones.kanosa")
    loaded = load_model(tmp_path / "phones.kanosa")
    assert loaded.acoustic.front_end == phone_model.acoustic.front_end
    assert np.array_equal(loaded.acoustic.transform, phone_model.acoustic.transform)
    frames = frames_of([0, 1, 2, 1, 4, 4, 3, 0, 3, 2, 1])
    compiled = loaded.compile([WORD_LOOP])
    before, after = (
        GraphDecoder(compiled.graphs[0]).best_paths(model.acoustic.emissions, frames)
        for model in (phone_model, loaded)
    )
    assert before.scores == after.scores
    steps = [(compiled.symbols[label], end) for label, _, end, *_ in after.steps[0].tolist()]
    assert [word for word, _ in steps if word] == ["ab", "c", "ab"]
    assert [end for word, end in steps if not word] == [6, 9, 11]  # They share their last unit.


def test_statistics_add_up_and_pool_over_what_is_shared(phone_model):
    graph, workers = phone_model.compile([WORD_LOOP]).graphs[0], Workers(1)
    batches = [
        em.Batch(graph, frames_of(states)) for states in ([0, 0, 0, 1, 2, 1], [2, 1, 4], [0])
    ]
    together = em.accumulate(phone_model.acoustic.parameters, batches, workers)
    first, rest = (
        em.accumulate(phone_model.acoustic.parameters, part, workers)
        for part in (batches[:1], batches[1:])
    )
    np.testing.assert_allclose((first + rest).sums, together.sums)
    assert ((first + rest).frames, together.frames, together.unfit) == (9, 9, 1)
    # Units a and b share a matrix: its first state stayed twice and was left three times.
    shared = phone_model.acoustic.parameters.updated(together).transitions.matrix(0)
    np.testing.assert_allclose(shared[1], [0, 2 / 5, 3 / 5, 0], atol=1e-6)


def test_a_loaded_model_gives_exactly_the_same_results(model, sample, tmp_path):
    model.save(tmp_path / "m.kanosa")
    loaded = kanosa.load(tmp_path / "m.kanosa")
    assert list(loaded.recognize_all(sample[1])) == list(model.recognize_all(sample[1]))
    assert [path.name for path in tmp_path.iterdir()] == ["m.kanosa"]


@pytest.mark.parametrize("seed", range(30))
def test_any_damage_to_a_file_is_noticed(model_file, tmp_path, seed):
    random, content = np.random.default_rng(seed), bytearray(model_file.read_bytes())
    if seed % 3 == 0:
        del content[random.integers(len(content)) :]
    else:
        place = random.integers(len(content) if seed % 3 == 1 else 2_000)
        content[place] ^= 1 << random.integers(5)  # The case of a hex digit would not matter.
    (tmp_path / "bad.kanosa").write_bytes(content)
    with pytest.raises(KanosaError, match=r"bad\.kanosa: (is damaged|was made by a newer)"):
        kanosa.load(tmp_path / "bad.kanosa")


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (None, "not a Kanosa model"),
        ({"kanosa": json.dumps({"format": 3})}, "newer Kanosa.*upgrade"),
    ],
)
def test_other_safetensors_files_are_named(tmp_path, metadata, message):
    safetensors.numpy.save_file({"x": np.zeros(1)}, tmp_path / "other.kanosa", metadata)
    with pytest.raises(KanosaError, match=message):
        kanosa.load(tmp_path / "other.kanosa")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda about, arrays: about["units"]["होय"][0].__setitem__(0, 10**6),
        lambda about, arrays: about["units"]["होय"][0].__setitem__(0, -1),
        lambda about, arrays: about["units"]["होय"][0].__setitem__(0, 1.0),
        lambda about, arrays: about["units"]["होय"][0].pop(),
        lambda about, arrays: about["units"].pop("होय"),
        lambda about, arrays: about["lexicon"].pop("<silence>"),
        lambda about, arrays: about["front_end"].update(cepstra=5),
        lambda about, arrays: about["search"].update(confidence_scale="high"),
        lambda about, arrays: arrays["emissions.sizes"].__setitem__(0, 10**6),
        lambda about, arrays: arrays["emissions.means"].fill(np.nan),
        lambda about, arrays: arrays.update(transitions=arrays["transitions"][:-1]),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(model_file, tmp_path, spoil):
    contents = read_contents(model_file)
    spoil(*contents)
    write_contents(tmp_path / "bad.kanosa", contents)
    with pytest.raises(KanosaError, match="damaged"):
        kanosa.load(tmp_path / "bad.kanosa")


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_old_file_and_no_draft(phone_model, tmp_path, monkeypatch, fault):
    path = tmp_path / "m.kanosa"
    save_model(phone_model, path)
    old = path.read_bytes()

    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((KeyboardInterrupt, KanosaError)):
        save_model(replace(phone_model, takes={"c": 3}), path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)
