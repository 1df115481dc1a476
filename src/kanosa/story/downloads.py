"""Downloads that share one limit of size and of time."""

import http.client
import queue
import threading
import time
import urllib.request
from urllib.error import HTTPError
from urllib.parse import quote

from kanosa.errors import KanosaError, require

MOST_SECONDS = 120
_TIMEOUT_SECONDS = 15


class _MissingError(KanosaError):
    pass


class _NoFtpHandler(urllib.request.HTTPRedirectHandler):
    def ftp_open(self, request: urllib.request.Request) -> None:
        raise OSError("it leads to FTP")

    handler_order = 100


class Downloader:
    """It fetches URLs until they pass `most_bytes` in all, or MOST_SECONDS have gone by."""

    def __init__(self, most_bytes: int) -> None:
        self._most = most_bytes
        self._left = most_bytes
        self._deadline = time.monotonic() + MOST_SECONDS

    def __call__(self, url: str) -> tuple[bytes, str]:
        """Return a URL's content, and the address that it came from after any redirects."""
        # On a thread, as a server that drips its answer would never trip a socket's time-out.
        outcomes = queue.SimpleQueue[tuple[bytes, str] | KanosaError]()
        threading.Thread(target=lambda: outcomes.put(self._fetch(url)), daemon=True).start()
        try:
            outcome = outcomes.get(timeout=max(self._deadline - time.monotonic(), 0))
        except queue.Empty:
            raise KanosaError(f"passes the limit of {MOST_SECONDS} s for downloading") from None
        if isinstance(outcome, KanosaError):
            raise outcome
        self._left -= len(outcome[0])
        return outcome

    def if_there(self, url: str) -> bytes | None:
        """Return a URL's content, or None if the server answers with an error status."""
        try:
            return self(url)[0]
        except _MissingError:
            return None

    def _fetch(self, url: str) -> tuple[bytes, str] | KanosaError:
        too_large = f"passes the limit of {self._most // 10**6} MB"
        try:
            opener = urllib.request.build_opener(_NoFtpHandler)
            with opener.open(
                quote(url, safe="%/:?&=#+@[]~!$,;'()*"), timeout=_TIMEOUT_SECONDS
            ) as reply:
                require((reply.length or 0) <= self._left, too_large)
                require(len(content := reply.read(self._left + 1)) <= self._left, too_large)
                require(not reply.length, "was cut short; try again")
                return content, reply.url
        except KanosaError as error:
            return error
        except HTTPError as error:
            return _MissingError(f"cannot be downloaded: {error.code} {error.reason}")
        except (OSError, ValueError, http.client.HTTPException) as error:
            return KanosaError(f"cannot be downloaded: {getattr(error, 'reason', error)}")
