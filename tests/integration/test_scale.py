"""The feature cache, and real Dask workers."""

import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import distributed
import numpy as np
import pytest
import soundfile

import kanosa
from kanosa.cluster import cluster_at
from kanosa.corpus import read_corpus
from kanosa.features import FrontEnd
from kanosa.model.container import Contents
from kanosa.training import cache, dataset, feature_store, isolated_words, trainer
from kanosa.training.augmentation import AugmentationSource
from kanosa.training.cache import Cache
from kanosa.training.feature_store import FeatureStore
from kanosa.training.hybrid import examples
from kanosa.training.options import TrainingOptions
from kanosa.training.sentences import read_sentences
from kanosa.training.shards import Shard, TrainingUtterance
from kanosa.workers import Workers


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KANOSA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def means(model):
    return model.model.acoustic.emissions.means


def test_the_cache_notices_changed_audio_and_settings(folder, sample, tmp_path, monkeypatch):
    samples, path = sample[0][0].read().samples, tmp_path / "a.wav"

    def frames(**settings):
        front_end, no_noise = FrontEnd(16_000, **settings), AugmentationSource.of([], 16_000)
        shard = Shard([TrainingUtterance(replace(sample[0][0], audio=path), [])])
        return FeatureStore.of(front_end, no_noise, Cache())(shard).frames.values

    soundfile.write(path, samples, 16_000)
    first, times = frames(), path.stat()
    with monkeypatch.context() as patched:
        patched.setattr(feature_store, "extract_features", None)
        assert np.array_equal(frames(), first)
    assert not np.allclose(frames(preemphasis=0.5), first)
    soundfile.write(path, samples[::-1], 16_000)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert not np.allclose(backwards := frames(), first)
    for file in folder.iterdir():
        file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    assert np.array_equal(frames(), backwards)


def test_the_cache_is_bounded_and_keeps_the_newest(folder, monkeypatch):
    monkeypatch.setenv("KANOSA_CACHE_GB", "0.001")
    own = Cache()
    for number in range(40):
        own.stored(str(number), lambda: Contents({}, {"a": np.zeros(10_000)}))
        assert sum(path.stat().st_size for path in folder.iterdir()) < 1.01e6
    assert (folder / "39.cached").exists() and not (folder / "0.cached").exists()


def test_cached_features_are_private_in_a_folder_that_is_not(folder, sentences):
    folder.mkdir(0o755)
    kanosa.train(read_corpus(sentences[0])[:15], units="phones")
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}


def test_a_training_leaves_the_entries_of_another_in_memory(folder, sentences, monkeypatch):
    monkeypatch.setenv("KANOSA_CACHE_GB", "0")
    corpus, options = read_corpus(sentences[0])[:15], TrainingOptions("gmm", "words", "connected")
    utterances = [TrainingUtterance(each, each.text.split()) for each in corpus]
    other = read_sentences(utterances, options, Workers())
    kanosa.train(corpus, units="phones")
    monkeypatch.setattr(feature_store, "extract_features", None)
    assert all(len(other.features(shard).frames) for shard in other.shards)


def test_two_runs_at_once_with_hardly_any_cache_give_the_same_model(
    folder, sentences, phones_file, monkeypatch
):
    monkeypatch.setenv("KANOSA_CACHE_GB", "0.0005")
    monkeypatch.setattr(cache, "MOST_RECENT_BYTES", 1_500_000)
    with ThreadPoolExecutor() as pool:
        for model in pool.map(lambda _: kanosa.train(sentences[0], units="phones"), range(2)):
            assert np.array_equal(means(model), means(kanosa.load(phones_file)))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with distributed.LocalCluster(**options, env={"KANOSA_CACHE_GB": "0"}) as own:
        yield own.scheduler_address
        cluster_at(own.scheduler_address).close()


def test_a_cluster_trains_the_local_model_though_a_worker_is_killed(
    cluster, sentences, phones_file, tmp_path, monkeypatch
):
    once, task_statistics = tmp_path / "killed", trainer._task_statistics

    def dying(method, features, graphs, parameters, task):
        if graphs.inventory.tying and not once.exists():
            once.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return task_statistics(method, features, graphs, parameters, task)

    monkeypatch.setattr(trainer, "_task_statistics", dying)
    monkeypatch.setattr(feature_store, "extract_features", None)  # No features are made here.
    monkeypatch.chdir(sentences[0].parent)
    model = kanosa.train(sentences[0].name, units="phones", cluster=cluster)
    assert once.exists()
    assert means(model) == pytest.approx(means(kanosa.load(phones_file)), abs=1e-4)


def test_a_cluster_recognises_and_aligns_as_threads_do(cluster, sentences, phones_file, tmp_path):
    model, test = kanosa.load(phones_file), read_corpus(sentences[1])
    assert list(model.align_all(test, cluster=cluster)) == list(model.align_all(test))
    *found, error = model.recognize_all([*test, tmp_path / "gone.wav"], cluster=cluster)
    assert found == list(model.recognize_all(test))
    assert "gone.wav" in str(error)


def contents(model, tmp_path):
    model.save(tmp_path / "m.kanosa")
    return (tmp_path / "m.kanosa").read_bytes()


@pytest.mark.parametrize("options", [{"method": "vq"}, {"init": "temporal"}, {}])
def test_single_words_train_on_a_cluster_whose_workers_make_the_frames(
    options, cluster, sample, tmp_path, monkeypatch
):
    words = sorted({take.text for take in sample[0]})[:2]
    takes = [take for take in sample[0] if take.text in words]
    local, before = kanosa.train(takes, **options), cluster_at(cluster).bytes_received
    monkeypatch.setattr(feature_store, "extract_features", None)
    remote = kanosa.train(takes, cluster=cluster, **options)
    assert contents(remote, tmp_path) == contents(local, tmp_path)
    if not options:
        encoded = sum(take.read().seconds for take in takes) * 50 * 256 * 4
        assert cluster_at(cluster).bytes_received - before < encoded


def test_a_cluster_augments_sentences_as_threads_do(cluster, sentences, tmp_path, monkeypatch):
    corpus, options = read_corpus(sentences[0])[:20], {"units": "phones", "augment": 1}
    monkeypatch.setenv("KANOSA_CACHE_GB", "0")  # The workers are not to find these features.
    local = kanosa.train(corpus, speaker_adaptive=True, **options)
    monkeypatch.setattr(feature_store, "extract_features", None)
    remote = kanosa.train(corpus, speaker_adaptive=True, cluster=cluster, **options)
    assert contents(remote, tmp_path) == contents(local, tmp_path)


def test_a_clusters_workers_make_a_hybrids_examples(cluster, sentences, tmp_path, monkeypatch):
    corpus = read_corpus(sentences[0])[:20]
    options = {"features": "fbank", "epochs": 1, "augment": 1}
    local = kanosa.train(corpus, **options)
    monkeypatch.setattr(examples, "align", None)
    remote = kanosa.train(corpus, cluster=cluster, **options)
    assert contents(remote, tmp_path) == contents(local, tmp_path)


def test_noise_is_not_sent_to_the_workers(cluster, sample, tmp_path):
    soundfile.write(path := tmp_path / "n.wav", np.random.default_rng(0).random(10**6), 16_000)
    before = cluster_at(cluster).bytes_shared
    kanosa.train(sample[0][::20], method="gmm", noise=path, cluster=cluster)
    assert cluster_at(cluster).bytes_shared - before < 10e6  # It would be 4 MB in every pass.


def test_losing_the_scheduler_is_explained(sample, monkeypatch):
    monkeypatch.setattr("kanosa.cluster._TIMEOUT_SECONDS", 2)
    options = {"processes": False, "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", **options) as own:

        def progress(stage, done, total):
            if stage == "Training 1 Gaussian a state":
                own.close()

        with pytest.raises(kanosa.KanosaError, match=r"scheduler (was lost|answers)"):
            kanosa.train(sample[0], method="gmm", cluster=own.scheduler_address, progress=progress)


def test_a_lost_connection_is_made_again(cluster, sample):
    cluster_at(cluster).close()
    assert kanosa.crossvalidate(sample[0][::2], method="gmm", cluster=cluster).accuracy > 0.5
    assert cluster_at(cluster).bytes_received


@pytest.mark.parametrize("method", ["gmm", "vq"])
def test_a_vocabulary_too_large_to_hold_gives_the_same_model(
    method, folder, sample, tmp_path, monkeypatch
):
    held = contents(kanosa.train(sample[0], method=method), tmp_path)
    assert not folder.exists()
    monkeypatch.setattr(isolated_words, "Cache", lambda _: Cache(pinned_bytes=200_000))
    monkeypatch.setattr(cache, "MOST_RECENT_BYTES", 200_000)
    assert contents(kanosa.train(sample[0], method=method, jobs=1), tmp_path) == held
    assert (files := set(folder.iterdir()))
    kanosa.train(sample[0], method=method, jobs=1)  # Threads would differ in what they hold.
    assert set(folder.iterdir()) == files


def test_shards_that_share_a_task_add_up_the_same(sentences, phones_file, monkeypatch):
    monkeypatch.setattr(dataset, "_MOST_RESULTS", 2)
    model = kanosa.train(sentences[0], units="phones")
    assert means(model) == pytest.approx(means(kanosa.load(phones_file)), abs=1e-3)


def test_one_model_serves_many_threads(sample):
    model = kanosa.load("en-gmm").expecting(words=["banana", "money", "number"])
    works = [
        model.recognize,
        lambda take: model.spot(take, ["money"], false_alarms=100),
        lambda take: model.choose(take, ["money", "number"]),
    ]
    calls = [(work, take) for take in sample[1][::6] for work in works]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda call: call[0](call[1]), calls)) == [
            work(take) for work, take in calls
        ]
