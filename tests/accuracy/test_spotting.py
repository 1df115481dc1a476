import json
import shutil

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import kanosa
from benchmarks.keywords import ARABIC_WORDS
from kanosa.audio.espeak import read_aloud
from kanosa.cli import cli
from kanosa.corpus import Recording, read_corpus
from kanosa.language import english
from kanosa.language.borrowing import PHONES, borrowed
from kanosa.model.bundled import FOLDER, bundled_file

ENGLISH = ("en", "en-gmm")
RATE = 16_000


@pytest.fixture(scope="module")
def en():
    return kanosa.load("en")


@pytest.fixture(scope="module")
def talk(shared):
    """Real speech, and its three longest words."""
    recording = read_corpus(shared / "corpora/librispeech/test.csv")[0]
    words = [word for word in recording.text.split() if word in english.dictionary()]
    return recording, sorted(set(words), key=lambda word: (-len(word), word))[:3]


def said(text):
    return read_aloud(text, "en-us", "m3", 150)


def test_the_bundled_models_are_small_and_share_one_dictionary():
    files = {bundled_file(name, size) for name in ENGLISH for size in ("small", "large")}
    assert sum(path.stat().st_size for path in files) < 15e6
    assert sum(path.stat().st_size for path in set(FOLDER.iterdir()) - files) < 3.5e6  # `any`.
    for name in ENGLISH:
        model = kanosa.load(name).model
        assert (model.inventory.words, model.g2p.packed_lexicon) == ([], b"")
        assert set(model.inventory.units) >= PHONES


@pytest.mark.parametrize("name", ENGLISH)
def test_keywords_are_found_where_alignment_puts_them(name, talk):
    model, (recording, words) = kanosa.load(name), talk
    places = [w for w in model.align(recording, recording.text).words if w.label in words]
    hits = model.spot(
        recording, [*words, "dragon", "run away"], false_alarms=2 if name == "en" else 20
    )
    assert len(hits) >= len(places) - (name == "en-gmm")
    for hit in hits:
        assert any(
            w.label == hit.keyword and np.allclose(w[1:], hit[1:3], atol=0.12) for w in places
        )


@pytest.mark.parametrize("name", ENGLISH)
def test_a_stream_gives_the_files_hits_within_a_second(name, talk):
    model, (recording, words) = kanosa.load(name), talk
    samples, stream, hits = recording.read().samples, model.spot_stream(words), []
    for start in range(0, len(samples), 333):
        for hit in stream.feed(samples[start : start + 333]):
            assert start / RATE - hit.end < 1
            hits.append(hit)
    assert hits + stream.finish() == model.spot(recording, words) != []


def test_keywords_compete(en, espeak):
    keywords = ["turn on", "turn off", "turn on the light"]
    for text in keywords:
        assert [hit.keyword for hit in en.spot(said(f"please {text}, okay"), keywords)] == [text]


def test_keywords_change_while_it_listens(en, talk):
    (recording, (one, other, _)), stream = talk, en.spot_stream(talk[1][:1])
    samples = np.pad(recording.read().samples, (0, 2 * RATE))
    first = stream.feed(samples)
    stream.listen_for([other])
    second = stream.feed(samples)
    assert [{hit.keyword for hit in hits} for hits in (first, second)] == [{one}, {other}]
    assert second[0].start > len(samples) / RATE


def test_silence_and_noise_hold_no_keyword(en):
    noise = np.random.default_rng(0).normal(0, 0.1, 5 * RATE)
    for samples in (np.zeros(5 * RATE), noise, noise[:100]):
        assert en.spot((samples, RATE), ["yes", "stop", "shush"]) == []
        assert en.choose((samples, RATE), ["yes", "stop", "shush"]).text is None


def test_one_option_is_chosen_in_any_sentence_or_none_is(en, espeak):
    options = {"Cave!": ["cave", "inside"], "forest": ["forest"]}
    assert en.choose(said("um, let's go in the cave"), options).text == "Cave!"
    assert en.choose(said("I want to go inside"), options).text == "Cave!"
    assert en.choose(said("what is for dinner today"), options).reason == "not understood"
    assert en.choose(said("the forest, or maybe inside"), options).reason == "ambiguous"


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("42", "forty two"),
        ("1984", "nineteen eighty four"),
        ("1,000", "one thousand"),
        ("3rd", "third"),
        ("3.5", "three point five"),
        ("007", "zero zero seven"),
        ("$5", "five dollars"),
        ("$1.50", "one dollar fifty"),
        ("1990s", "nineteen nineties"),
        ("50%", "fifty percent"),
        ("R2-D2", "r. two d. two"),
        ("XQZ", "x. q. z."),
        ("salt&pepper", "salt and pepper"),
    ],
)
def test_numerals_and_signs_are_read_aloud(en, typed, words):
    phones = tuple(unit for word in words.split() for unit in english.dictionary()[word][0].units)
    assert phones in [way.units for way in en.model.g2p([typed])[typed]]


def test_numerals_and_invented_spellings_come_back_as_typed(en, espeak, shared):
    assert [hit.keyword for hit in en.spot(said("take me to room 42"), ["Room 42!"])] == [
        "Room 42!"
    ]
    take = next(r for r in read_corpus(shared / "corpora/wake/all.csv") if r.text == "jarvis")
    assert [hit.keyword for hit in en.spot(take, ["JARVISS"])] == ["JARVISS"]


def test_foreign_sounds_get_english_phones():
    ways = [" ".join(way.units) for way in borrowed(["t͡ɕ", "ɑ̃", "kk", "ʈʰ", "5"])]  # noqa: RUF001
    assert ways[0] == "CH AA K T"
    assert "CH AA N G T" in ways


def test_typed_marathi_is_heard_in_a_real_voice(en, shared, espeak):
    takes = read_corpus(shared / "corpora/marathi/numbers.csv")[:6]
    words = [take.text for take in takes]
    model = en.expecting(words=[*words, "dragon"], language="mr")
    assert [model.recognize(take).text for take in takes] == words
    stream = model.stream((sound := takes[2].read()).rate, pause=np.inf)
    assert stream.feed(sound.samples) + stream.finish() == [model.recognize(takes[2])]
    assert en.choose(takes[3], words, language="mr").text == words[3]


def test_recorded_words_mix_with_typed_ones(en, shared, espeak, tmp_path):
    takes = [r for r in read_corpus(shared / "corpora/arabic/all.csv") if r.text == "options"]
    word = ARABIC_WORDS["options"]
    en.add([Recording(take.audio, word) for take in takes[:3]]).save(tmp_path / "m.kanosa")
    mine = kanosa.load(tmp_path / "m.kanosa").expecting(words=[word, "window", "kitchen"])
    assert (mine.words, mine.recognize(takes[-1]).text) == ([word], word)
    assert mine.recognize(said("kitchen")).text == "kitchen"


def test_words_taught_by_recording_are_spotted_in_talk(sample, talk):
    taught = kanosa.train(sample[0][::4])
    speech, takes = talk[0].read().samples[: 6 * RATE], sample[1][::24]
    parts = [
        part
        for take, own in zip(takes, np.split(speech, 4), strict=True)
        for part in (own, take.read().samples)
    ]
    hits = taught.spot((np.concatenate(parts), RATE), taught.words, false_alarms=5)
    assert [hit.keyword for hit in hits] == [take.text for take in takes]


def test_a_words_tail_is_not_spotted_as_another_word(taught, sample):
    samples = np.concatenate([np.pad(take.read().samples, RATE // 2) for take in sample[1][::8]])
    hits = taught.spot((samples, RATE), taught.words, false_alarms=5)
    assert min(hit.end - hit.start for hit in hits) > 0.11


def test_a_words_start_is_not_spotted_as_another_word(sample):
    model, takes = kanosa.train(sample[0], encoder="small"), sample[1][::4]
    sounds = [(np.pad(take.read().samples, RATE // 2), RATE) for take in takes]
    heard = [[hit.keyword for hit in hits] for hits in model.spot_all(sounds, model.words)]
    assert heard == [[take.text] for take in takes]


def test_every_method_spots_its_words_in_a_stream(model, sample):
    takes = sample[1][::8]
    samples = np.concatenate([np.pad(take.read().samples, RATE // 2) for take in takes])
    heard = [hit.keyword for hit in model.spot((samples, RATE), model.words, false_alarms=5)]
    assert len({take.text for take in takes} & set(heard)) >= 9
    assert len(heard) <= len(takes) + 1


@pytest.mark.parametrize(
    ("keywords", "options", "cause"),
    [
        ("dragon", {}, "give a list"),
        ([], {}, "from 1 to"),
        (["?!"], {}, "holds no word"),
        (["गुहा"], {}, "which language"),
        (["a" * 200], {}, "at most 100 letters"),
        (["cave"], {"language": "zz"}, "does not know zz"),
        (["cave"], {"false_alarms": 0}, "false alarms"),
    ],
)
def test_bad_keywords_name_their_cause(en, espeak, keywords, options, cause):
    with pytest.raises(kanosa.KanosaError, match=cause):
        en.spot((np.zeros(RATE), RATE), keywords, **options)


def test_the_command_accounts_for_every_input(talk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(talk[0].audio, "talk.opus")
    soundfile.write("quiet.wav", np.zeros(RATE), RATE)
    inputs = ["talk.opus", "missing.wav", "quiet.wav"]
    done = CliRunner().invoke(cli, ["spot", "en", *inputs, "-k", talk[1][0].upper(), "--json"])
    heard, missing, quiet = map(json.loads, done.stdout.splitlines())
    assert (done.exit_code, "error" in missing, quiet) == (
        1,
        True,
        {"audio": "quiet.wav", "hits": []},
    )
    assert list(heard["hits"][0]) == ["keyword", "start", "end", "confidence"]
    assert heard["hits"][0]["keyword"] == talk[1][0].upper()
