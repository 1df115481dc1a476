"""Many hours, many recordings, and a cluster."""

import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import distributed
import soundfile

import kanosa
from benchmarks.data import CMU_DICTIONARY, COMMANDS, LIBRISPEECH
from benchmarks.large import measured
from benchmarks.measure import Figure, wall_seconds
from benchmarks.peers import Installed
from kanosa.cluster import cluster_at
from kanosa.corpus import Recording, read_corpus
from recipes.synthetic_speech import write_manifest

_HOURS = 4.55  # In LibriSpeech's training set.


def repeated(folder: Path, hours: float) -> Path:
    """LibriSpeech's training set again and again, under other names and speakers."""
    recordings, rows = read_corpus(LIBRISPEECH / "train.csv"), []
    for copy in range(math.ceil(hours / _HOURS)):
        (folder / str(copy)).symlink_to(LIBRISPEECH)
        rows += [
            (f"{copy}/{r.audio.relative_to(LIBRISPEECH)}", r.text, f"{copy}-{r.speaker}")
            for r in recordings
        ]
    return write_manifest(folder / "train.csv", rows)


def fifty_hours(_: Installed) -> Iterator[Figure]:
    """kanosa train on LibriSpeech's training set, and on it 11 times over, on all cores"""
    for hours in (_HOURS, 50):
        with tempfile.TemporaryDirectory() as scratch:
            corpus, model = repeated(Path(scratch), hours), Path(scratch, "m.kanosa")
            variables = {"KANOSA_CACHE": scratch, "KANOSA_CACHE_GB": "5"}
            _printed, seconds, peak = measured(
                "train",
                corpus,
                "-o",
                model,
                "--lexicon",
                CMU_DICTIONARY,
                one_core=False,
                **variables,
            )
            yield Figure(f"{hours} hours: CPU time", seconds, "s")
            yield Figure("  peak memory", peak, "MB", at_most=1000)
            yield Figure(
                "  cache on disk",
                sum(p.stat().st_size for p in Path(scratch).glob("*.cached")) / 1e6,
                "MB",
            )


def fifty_hours_of_words(_: Installed) -> Iterator[Figure]:
    """kanosa train --method gmm on the commands' training set, repeated to 50 hours"""
    takes = read_corpus(COMMANDS / "train.csv")
    with tempfile.TemporaryDirectory() as scratch:
        seconds, folder = 0.0, Path(scratch)
        (folder / "takes").mkdir()
        for number, sound in enumerate(map(Recording.read, takes)):
            soundfile.write(folder / f"takes/{number}.wav", *sound)
            seconds += sound.seconds
        rows = []
        for copy in range(math.ceil(50 * 3600 / seconds)):
            (folder / str(copy)).symlink_to(folder / "takes")
            rows += [(f"{copy}/{n}.wav", take.text, "") for n, take in enumerate(takes)]
        corpus = write_manifest(folder / "train.csv", rows)
        command = "train", corpus, "-o", folder / "m.kanosa", "--method", "gmm"
        seconds, peak = measured(*command, one_core=False, KANOSA_CACHE=scratch)[1:]
        yield Figure(f"{len(rows):,} takes: CPU time", seconds, "s")
        yield Figure("  peak memory", peak, "MB", at_most=1000)


def traffic(_: Installed) -> Iterator[Figure]:
    """LibriSpeech's training set on two Dask workers, with the recipe's largest model"""
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with (
        tempfile.TemporaryDirectory() as scratch,
        distributed.LocalCluster(
            **options, env={"KANOSA_CACHE": scratch, "KANOSA_CACHE_GB": "5"}
        ) as own,
    ):
        address, started = own.scheduler_address, time.process_time()
        corpus = LIBRISPEECH / "train.csv"
        seconds = wall_seconds(
            lambda: kanosa.train(
                corpus, lexicon=CMU_DICTIONARY, cluster=address, tied_states=4000, gaussians=10
            ),
            1,
        )
        cluster = cluster_at(address)
        yield Figure("by the clock", seconds, "s")
        yield Figure("CPU time of the client and the scheduler", time.process_time() - started, "s")
        yield Figure("models, to each worker", cluster.bytes_shared / 1e6, "MB")
        yield Figure("tasks", cluster.bytes_sent / 1e6, "MB")
        yield Figure("statistics, from all workers", cluster.bytes_received / 1e6, "MB")
