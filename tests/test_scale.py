"""The feature cache, and real Dask workers."""

import os
import signal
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
from kanosa.training import cache, course, shards, takes
from kanosa.training.shards import Shard, Utterance


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KANOSA_CACHE", str(tmp_path / "cache"))
    cache.forget_all()
    return tmp_path / "cache"


def means(model):
    return model.model.acoustic.emissions.means


def test_the_cache_notices_changed_audio_and_settings(folder, sample, tmp_path, monkeypatch):
    samples, path = sample[0][0].read().samples, tmp_path / "a.wav"

    def frames(**settings):
        cache.forget_all()
        utterance = Utterance(replace(sample[0][0], audio=path), [])
        return Shard([utterance], FrontEnd(16_000, **settings)).frames().values

    soundfile.write(path, samples, 16_000)
    first, times = frames(), path.stat()
    with monkeypatch.context() as patched:
        patched.setattr(shards, "analyse_recordings", None)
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
    for number in range(40):
        cache.stored(str(number), lambda: Contents({}, {"a": np.zeros(10_000)}))
        assert sum(path.stat().st_size for path in folder.iterdir()) < 1.01e6
    assert (folder / "39.cached").exists() and not (folder / "0.cached").exists()


def test_two_runs_at_once_with_hardly_any_cache_give_the_same_model(
    folder, sentences, phones_file, monkeypatch
):
    monkeypatch.setenv("KANOSA_CACHE_GB", "0.0005")
    monkeypatch.setattr(cache, "_memory", cache.cachetools.LRUCache(1_500_000, cache._size))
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
    once, all_paths = tmp_path / "killed", course._all_paths

    def dying(parameters, transform, graphs, shard):
        if graphs.inventory.tying and not once.exists():
            once.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return all_paths(parameters, transform, graphs, shard)

    monkeypatch.setattr(course, "_all_paths", dying)
    monkeypatch.setattr(shards, "analyse_recordings", None)  # No features are made here.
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
    lesson = [take for take in sample[0] if take.text in words]
    local, before = kanosa.train(lesson, **options), cluster_at(cluster).bytes_received
    monkeypatch.setattr(takes.Frames, "_analysed", None)
    remote = kanosa.train(lesson, cluster=cluster, **options)
    assert contents(remote, tmp_path) == contents(local, tmp_path)
    if not options:
        encoded = sum(take.read().seconds for take in lesson) * 50 * 256 * 4
        assert cluster_at(cluster).bytes_received - before < encoded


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
            if (stage, done) == ("Finding the states", 1):
                own.close()

        with pytest.raises(kanosa.KanosaError, match=r"scheduler (was lost|answers)"):
            kanosa.train(sample[0], method="gmm", cluster=own.scheduler_address, progress=progress)


def test_a_lost_connection_is_made_again(cluster, sample):
    cluster_at(cluster).close()
    assert kanosa.crossvalidate(sample[0][::2], method="gmm", cluster=cluster).accuracy > 0.5
    assert cluster_at(cluster).bytes_received


@pytest.mark.parametrize("method", ["gmm", "vq"])
def test_a_lesson_too_large_to_hold_gives_the_same_model(
    method, folder, sample, tmp_path, monkeypatch
):
    held = contents(kanosa.train(sample[0], method=method), tmp_path)
    assert not folder.exists()
    monkeypatch.setattr(cache, "MOST_BYTES_HELD", 200_000)
    monkeypatch.setattr(cache, "_memory", cache.cachetools.LRUCache(200_000, cache._size))
    assert contents(kanosa.train(sample[0], method=method, jobs=1), tmp_path) == held
    assert (files := set(folder.iterdir()))
    kanosa.train(sample[0], method=method, jobs=1)  # Threads would differ in what they hold.
    assert set(folder.iterdir()) == files


def test_shards_that_share_a_task_add_up_the_same(sentences, phones_file, monkeypatch):
    monkeypatch.setattr(course, "_MOST_TASKS", 2)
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
