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
from typing import Any

import cachetools

import kanosa
from kanosa.blas import single_threaded_blas
from kanosa.errors import KanosaError, require

try:
    import cloudpickle
    import distributed
except ImportError:
    raise KanosaError('a cluster needs Dask; in the clone, run: pip install ".[cluster]"') from None


_TIMEOUT_SECONDS = 20
# What a task cannot read comes back as a KanosaError, so an OSError is the connection's.
_CONNECTION_ERRORS = distributed.CancelledError, distributed.client.ClosedClientError, OSError


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Path):  # A worker has another working folder.
            return Path, (str(value.absolute()),)
        return super().reducer_override(value)


def _pickle(value: object) -> bytes:
    _Pickler(content := io.BytesIO()).dump(value)
    return content.getvalue()


@cachetools.cached(cachetools.LRUCache(2), key=lambda name, _: name, lock=threading.Lock())
def _unpickle_once(_name: str, function: bytes) -> Any:
    return pickle.loads(function)


def _run(version: str, name: str, function: bytes, item: bytes) -> bytes:
    require(
        version == kanosa.__version__,
        f"a worker has Kanosa {kanosa.__version__}; install {version} there",
    )
    with single_threaded_blas:
        return pickle.dumps(_unpickle_once(name, function)(pickle.loads(item)))


class Cluster:
    """A connection to the Dask scheduler at an address."""

    def __init__(self, address: str) -> None:
        self._address = address
        try:
            self._client = distributed.Client(
                address, timeout=_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise KanosaError(f"{address}: no Dask scheduler answers there ({error})") from error
        self.bytes_shared = self.bytes_sent = self.bytes_received = 0
        """The traffic so far. Shared bytes go to every worker, and sent bytes to one."""

    @property
    def is_connected(self) -> bool:
        """Whether the connection is still open."""
        return bool(self._client.status == "running")

    def close(self) -> None:
        """Disconnect, and leave the scheduler and its workers running."""
        self._client.close()

    def _threads(self) -> list[str]:
        """Wait for workers, and return each one's name once for each of its threads."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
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

    def map[Item, Outcome](
        self, function: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[Outcome]:
        """Yield the function's outcome for each item, in order.

        The n-th item goes to the same worker in every call, so that worker has its features cached.
        """
        with self._translating_errors():
            yield from self._outcomes(function, items)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (distributed.KilledWorker, ImportError) as error:
            raise KanosaError(f"the cluster failed ({error}); see its workers' logs") from error
        except _CONNECTION_ERRORS as error:
            self.close()
            advice = "start it again, and run this again"
            raise KanosaError(f"{self._address}: the scheduler was lost; {advice}") from error

    def _outcomes[Item, Outcome](
        self, function: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[Outcome]:
        threads, name, packed = self._threads(), uuid.uuid4().hex, _pickle(function)
        with warnings.catch_warnings(action="ignore"):  # Dask would rather have it scattered,
            shared = self._client.submit(bytes, packed, key=name)  # but could not then replace it.
        self.bytes_shared += len(packed)
        pending: deque[Any] = deque()
        for number, item in enumerate(map(_pickle, items)):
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
                self.bytes_received += len(packed := future.result(_TIMEOUT_SECONDS))
                return pickle.loads(packed)
            self._threads()


_clusters: dict[str, Cluster] = {}


def cluster_at(address: str) -> Cluster:
    """Return the process's one connection to a scheduler, reconnecting if it was lost."""
    if not (address in _clusters and _clusters[address].is_connected):
        _clusters[address] = Cluster(address)
    return _clusters[address]
