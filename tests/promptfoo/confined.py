"""Runs a command where it reaches only loopback, since Promptfoo calls home even with telemetry off.

As a script, it is the first program in a new network namespace: it sets that up and becomes the command.
"""

import os
import socket
import struct
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

# "PORT:SOCKET": the loopback port that leads out of the namespace, and where to hand its listener.
DOOR = "CONFINED_DOOR"
# Where there are no namespaces, a proxy that nothing listens on keeps Promptfoo's requests at home.
DEAD_PROXY = {
    name: value
    for upper, value in {
        "HTTP_PROXY": "http://127.0.0.1:9",
        "HTTPS_PROXY": "http://127.0.0.1:9",
        "NO_PROXY": "127.0.0.1,localhost",
    }.items()
    for name in (upper, upper.lower())
}
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


@cache
def prefix():
    """The words to put before a command."""
    for flags in (["--net"], ["--net", "--map-root-user"]):
        words = ["unshare", *flags, sys.executable, "-I", "-S", __file__]
        with suppress(OSError):
            if subprocess.run([*words, "true"], capture_output=True).returncode == 0:
                return words
    return ["env", *map("=".join, DEAD_PROXY.items())]


@contextmanager
def reachable(url):
    """Lets confined commands reach one loopback server of this process, at its own address."""
    port = int(url.rpartition(":")[2])
    listeners = []

    def take_listener(connection):
        with connection:
            listeners.append(socket.socket(fileno=socket.recv_fds(connection, 1, 1)[1][0]))
        _accept_each(listeners[-1], lambda inner: _relay(inner, port))

    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as door:
        door.bind(str(Path(folder, "door")))
        door.listen()
        _in_thread(_accept_each, door, take_listener)
        try:
            with mock.patch.dict(os.environ, {DOOR: f"{port}:{door.getsockname()}"}):
                yield
        finally:
            for each in (door, *listeners):
                with suppress(OSError), each:
                    each.shutdown(socket.SHUT_RDWR)


def _in_thread(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def _accept_each(listener, handle):
    with suppress(OSError):
        while True:
            _in_thread(handle, listener.accept()[0])


def _relay(inner, port):
    with suppress(OSError), inner, socket.create_connection(("127.0.0.1", port)) as outer:
        _in_thread(_copy, inner, outer)
        _copy(outer, inner)


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _enter(command):
    import fcntl

    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    if DOOR in os.environ:
        port, _, path = os.environ[DOOR].partition(":")
        with (
            socket.create_server(("127.0.0.1", int(port))) as listener,
            socket.socket(socket.AF_UNIX) as door,
        ):
            door.connect(path)
            socket.send_fds(door, [b"."], [listener.fileno()])
    os.execvp(command[0], command)


if __name__ == "__main__":
    _enter(sys.argv[1:])
