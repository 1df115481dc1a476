"""The server that runs tools for `client.py`, one call at a time, until the calls stop."""

import marshal
import os
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from kanosa.htk.running import run_tool
from kanosa.process import tune_for_batches, without_cycle_collection

_IDLE_SECONDS = 20
_HANDLES = 4  # Standard input, output and error, and the current folder.


def serve(address: str) -> None:
    """Answer calls on a Unix socket, and return once none has come for 20 seconds."""
    tune_for_batches()
    os.closerange(3, 1024)  # Whatever else the first caller had open.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    Path(address).unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener, suppress(TimeoutError, KeyboardInterrupt):
        listener.bind(address)
        listener.listen()
        listener.settimeout(_IDLE_SECONDS)
        try:
            while True:
                with listener.accept()[0] as connection:
                    _answer(connection)
        finally:
            Path(address).unlink(missing_ok=True)


def _answer(connection: socket.socket) -> None:
    size, handles, *_ = socket.recv_fds(connection, 8, _HANDLES)
    if len(handles) < _HANDLES:
        return
    with connection.makefile("rb") as request:
        (tool, *words), os.environ["HCONFIG"], mask, cores = marshal.loads(
            request.read(int.from_bytes(size))
        )
    connection.sendall(b"\0")
    for number, handle in enumerate(handles):
        os.dup2(handle, number) if number < 3 else os.fchdir(handle)
        os.close(handle)
    os.umask(mask)
    if cores:
        os.sched_setaffinity(0, cores)

    finished = threading.Event()
    threading.Thread(target=_stop_with_caller, args=(connection, finished), daemon=True).start()
    status = _status_of(tool, words)
    finished.set()
    os.chdir("/")
    with Path(os.devnull).open("r+b") as nowhere:
        for number in range(3):
            os.dup2(nowhere.fileno(), number)
    with suppress(OSError):
        connection.sendall(bytes([status]))


def _status_of(tool: str, words: list[str]) -> int:
    sys.stdout, sys.stderr = (
        open(number, "w", buffering, "utf-8", "surrogateescape", closefd=False)  # noqa: SIM115
        for number, buffering in ((1, 1 if os.isatty(1) else -1), (2, 1))
    )
    try:
        with without_cycle_collection():
            return run_tool(tool, words)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        with suppress(OSError):
            sys.stdout.close()


def _stop_with_caller(connection: socket.socket, finished: threading.Event) -> None:
    """Interrupt the tool if its client hangs up early, as Ctrl-C reaches only the client."""
    with suppress(OSError):
        connection.recv(1)
    if not finished.is_set():
        os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    os.setsid()  # It must outlive the terminal of the call that started it.
    serve(sys.argv[1])
