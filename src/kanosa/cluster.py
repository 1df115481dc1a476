"""Running a function over items on Dask's workers. They must see the audio under the same paths."""

import io
import pickle
import threading
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import cachetools

import kanosa
from kanosa.blas import single_threaded_blas
from kanosa.errors import KanosaError, require

try:
    import cloudpickle
    import distributed
except ImportError:
    raise KanosaError('a cluster needs Dask; in the clone, run: pip install ".[cluster]"') from None

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_PATIENCE_SECONDS = 20
# What a task cannot read comes back as a KanosaError, so an OSError is the connection's.
_LOSSES = distributed.CancelledError, distributed.client.ClosedClientError, OSError


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Path):  # A worker has another working folder.
            return Path, (str(value.absolute()),)
        return super().reducer_override(value)


def _packed(value: object) -> bytes:
    _Pickler(content := io.BytesIO()).dump(value)
    return content.getvalue()


@cachetools.cached(cachetools.LRUCache(2), key=lambda name, _: name, lock=threading.Lock())
def _unpacked(_name: str, function: bytes) -> Any:
    return pickle.loads(function)


def _run(version: str, name: str, function: bytes, item: bytes) -> bytes:
    require(
        version == kanosa.__version__,
        f"a worker has Kanosa {kanosa.__version__}; install {version} there",
    )
    with single_threaded_blas:
        return pickle.dumps(_unpacked(name, function)(pickle.loads(item)))


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        try:
            self._client = distributed.Client(
                address, timeout=_PATIENCE_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise KanosaError(f"{address}: no Dask scheduler answers there ({error})") from error
        self.bytes_shared = self.bytes_sent = self.bytes_received = 0
        """The first go to every worker, and the second to one."""

    @property
    def is_connected(self) -> bool:
        return bool(self._client.status == "running")

    def close(self) -> None:
        self._client.close()

    def _threads(self) -> list[str]:
        """Each worker's name, once for each of its threads."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (workers := self._client.nthreads()):
            require(
                time.monotonic() < deadline,
                "the cluster has no workers; start some with: dask worker ADDRESS",
            )
            time.sleep(0.2)
        return [
            name
            for turn in range(max(workers.values()))
            for name in sorted(workers)
            if turn < workers[name]
        ]

    def map(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """In order. An item goes to the same worker each time, which will have its features."""
        with self._explaining():
            yield from self._outcomes(function, items)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (distributed.KilledWorker, ImportError) as error:
            raise KanosaError(f"the cluster failed ({error}); see its workers' logs") from error
        except _LOSSES as error:
            self.close()
            advice = "start it again, and run this again"
            raise KanosaError(f"{self._address}: the scheduler was lost; {advice}") from error

    def _outcomes(
        self, function: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[Outcome]:
        threads, name, packed = self._threads(), uuid.uuid4().hex, _packed(function)
        with warnings.catch_warnings(action="ignore"):  # Dask would rather have it scattered,
            shared = self._client.submit(bytes, packed, key=name)  # but could not then replace it.
        self.bytes_shared += len(packed)
        pending: deque[Any] = deque()
        for number, item in enumerate(map(_packed, items)):
            self.bytes_sent += len(item)
            arguments = kanosa.__version__, f"{name}.", shared, item
            place = {"workers": [threads[number % len(threads)]], "allow_other_workers": True}
            pending.append(self._client.submit(_run, *arguments, pure=False, **place))
            if len(pending) > 2 * len(threads):
                yield self._outcome(pending.popleft())
        while pending:
            yield self._outcome(pending.popleft())

    def _outcome(self, future: Any) -> Any:
        while True:
            with suppress(TimeoutError):
                self.bytes_received += len(packed := future.result(_PATIENCE_SECONDS))
                return pickle.loads(packed)
            self._threads()


_clusters: dict[str, Cluster] = {}


def cluster_at(address: str) -> Cluster:
    """One connection serves a whole process, until its scheduler is lost."""
    if not (address in _clusters and _clusters[address].is_connected):
        _clusters[address] = Cluster(address)
    return _clusters[address]
