"""What a launcher runs: python -I -S client.py TOOL ARGUMENT...

A recipe makes hundreds of short calls, and Python with its compiled kernels takes most of a second
to start. So the call goes to a server that has started already. This file must start at once: it
imports nothing of Kanosa's, and of the standard library only what is built in.
"""

import _socket
import marshal
import os
import sys
import time

_STARTING_SECONDS = 30


def _server_address() -> str | None:
    """Return this installation's socket, or None unless only this user can enter its folder."""
    runtime = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
    folder = f"{runtime}/kanosa-{os.getuid()}"
    os.makedirs(folder, 0o700, exist_ok=True)
    about, code = os.lstat(folder), os.stat(__file__)
    is_private = about.st_uid == os.getuid() and about.st_mode & 0o170077 == 0o040000
    return f"{folder}/{code.st_ino:x}-{code.st_mtime_ns:x}" if is_private else None


def _connected(address: str) -> _socket.socket:
    connection, deadline = _socket.socket(_socket.AF_UNIX), None
    while connection.connect_ex(address):
        if deadline is None:
            deadline, server = time.monotonic() + _STARTING_SECONDS, _started(address)
        if time.monotonic() > deadline or os.waitpid(server, os.WNOHANG)[0]:
            raise ConnectionError
        time.sleep(0.005)
    return connection


def _started(address: str) -> int:
    """Start a server and return its pid. It shares no output, or a pipe would wait for it."""
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
    words = [sys.executable, "-P", "-m", "kanosa.htk.server", address]
    return os.posix_spawn(sys.executable, words, os.environ, file_actions=quiet)


def _served() -> int | None:
    """Return the call's exit status, or None if the server is unwanted, unavailable or busy."""
    if os.name != "posix" or os.environ.get("KANOSA_HTK_SERVER") == "0":
        return None
    if any(word.startswith(("/dev/fd/", "/proc/self/")) for word in sys.argv):
        return None  # Those files are open in this process alone.
    import fcntl

    try:
        if not (address := _server_address()):
            return None
        fcntl.flock(
            os.open(f"{address}.lock", os.O_CREAT | os.O_RDWR, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB
        )
        connection, files = _connected(address), (0, 1, 2, os.open(".", os.O_RDONLY))
        os.umask(mask := os.umask(0))
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        request = marshal.dumps((sys.argv[1:], os.environ.get("HCONFIG", ""), mask, cores))
        handles = b"".join(number.to_bytes(4, sys.byteorder) for number in files)
        connection.sendmsg(
            [len(request).to_bytes(8)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, handles)]
        )
        connection.sendall(request)
        if not connection.recv(1):  # It was just leaving.
            return None
    except OSError:
        return None
    if status := connection.recv(1):
        return status[0]
    sys.stderr.write(f"{sys.argv[1]} stopped unexpectedly; set KANOSA_HTK_SERVER=0 to see why\n")
    return 1


def main() -> None:
    """Run a tool on the server, or else in a new Python, and exit with its status."""
    try:
        status = _served()
    except KeyboardInterrupt:
        status = 130
    if status is None:
        os.execv(sys.executable, [sys.executable, "-P", "-m", "kanosa", "htk", *sys.argv[1:]])
    os._exit(status)


if __name__ == "__main__":
    main()
