"""What every process that runs users' agents needs: to end with its parent, and safe output."""

import contextlib
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection, wait
from typing import Any, TextIO

import psutil


def kill_descendants(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()


def follow_parent(parent: Connection | int) -> None:
    """Leave Ctrl-C to the parent, and exit with all children when its pipe or sentinel ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _exit)
    threading.Thread(target=lambda: _exit(wait([parent])), daemon=True).start()
    sys.stdout, sys.stderr = (one and Lossy(one) for one in (sys.stdout, sys.stderr))


def _exit(*_: object) -> None:
    kill_descendants(os.getpid())
    os._exit(1)


class Lossy:
    """A stream that drops what it cannot write, so a closed pipe is no fault of an agent's."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with contextlib.suppress(OSError):
            self._stream.write(text)
        self.flush()
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError:  # Else flushing the rest would fail again when Python exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
