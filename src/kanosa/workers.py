"""Threads that own the cores, and hand results back in order."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property

from kanosa.blas import single_threaded_blas
from kanosa.errors import require

Progress = Callable[[str, int, int], None]
"""It is called with the name of a stage, the steps done and the steps in all."""


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def chunks[Item](items: Sequence[Item], size: int = 64) -> list[Sequence[Item]]:
    """Cut a list into groups of `size`: one word is too little work to pay for Python's share."""
    return [items[start : start + size] for start in range(0, len(items), size)]


class Workers:
    """A pool that runs a function over items on `jobs` threads: by default, one a core."""

    def __init__(
        self, jobs: int | None = None, progress: Progress | None = None, cluster: str | None = None
    ) -> None:
        require(jobs is None or jobs >= 1, f"jobs must be 1 or more, not {jobs}")
        self.jobs = jobs or _usable_cores()
        self._cluster = cluster
        self.progress: Progress = progress or (lambda stage, done, total: None)

    def map[Item, Outcome](
        self,
        function: Callable[[Item], Outcome],
        items: Sequence[Item],
        stage: str = "",
        ahead: int = 4,
    ) -> Iterator[Outcome]:
        """Yield the outcomes in the order of `items`, so that no sum depends on `jobs`.

        Progress is reported under the name `stage`, if there is one. About `ahead` items for each
        thread are started before their outcomes are asked for.
        """

        def run(item: Item) -> Outcome:
            with single_threaded_blas:
                return function(item)

        threaded = self.jobs > 1 and len(items) > 1
        outcomes = self._on_threads(run, items, ahead) if threaded else map(run, items)
        return self._reported(outcomes, stage, len(items))

    def spread[Item, Outcome](
        self, function: Callable[[Item], Outcome], items: Sequence[Item], stage: str = ""
    ) -> Iterator[Outcome]:
        """Do as `map` does, but on the cluster if there is one.

        All that the function holds is pickled and sent to the cluster's workers.
        """
        if not self._cluster:
            return self.map(function, items, stage, ahead=2)  # Its outcomes tend to be large.
        from kanosa.cluster import cluster_at

        return self._reported(cluster_at(self._cluster).map(function, items), stage, len(items))

    def _reported[Outcome](
        self, outcomes: Iterator[Outcome], stage: str, total: int
    ) -> Iterator[Outcome]:
        for done, outcome in enumerate(outcomes, 1):
            if stage:
                self.progress(stage, done, total)
            yield outcome

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.jobs)  # Its threads end when this object does.

    def _on_threads[Item, Outcome](
        self, function: Callable[[Item], Outcome], items: Sequence[Item], ahead: int
    ) -> Iterator[Outcome]:
        pending: deque[Future[Outcome]] = deque()
        try:
            for item in items:
                pending.append(self._pool.submit(function, item))
                if len(pending) > ahead * self.jobs:  # Finished outcomes must not pile up.
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            wait([future for future in pending if not future.cancel()])
