"""A process for each open game, so that a bot that hangs or crashes takes nothing else with it."""

import contextlib
import multiprocessing
import threading
from multiprocessing.connection import Connection

from tron_agents._parallel.processes import follow_parent, kill_descendants
from tron_app._web.menu import Menu
from tron_app._web.session import Session

_MAX_IDLE = 2


class Worker:
    """It answers a game's requests in order. None ends the game, and is answered with None."""

    def __init__(self, menu: Menu) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(menu, theirs))
        with theirs:
            self._process.start()

    def send(self, request: str | None) -> None:
        with contextlib.suppress(OSError):  # `receive` reports its death.
            self._pipe.send(request)

    def receive(self) -> str | None:
        """Raises EOFError or OSError if the process has died."""
        answer: str | None = self._pipe.recv()
        return answer

    def kill(self) -> None:
        if self._process.pid and self._process.is_alive():
            kill_descendants(self._process.pid)
            self._process.kill()


class Workers:
    """One is always started in advance, since that takes seconds."""

    def __init__(self, menu: Menu) -> None:
        self._menu = menu
        self._idle = [Worker(menu)]
        self._lock = threading.Lock()

    def take(self) -> Worker:
        with self._lock:
            if len(self._idle) == 1:
                self._idle.insert(0, Worker(self._menu))
            return self._idle.pop()

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)
        if len(self._idle) > _MAX_IDLE:
            self._idle.pop(0).kill()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()


def _serve(menu: Menu, pipe: Connection) -> None:
    if parent := multiprocessing.parent_process():
        follow_parent(parent.sentinel)
    with contextlib.suppress(EOFError):  # The server has gone.
        while True:
            with contextlib.closing(Session(menu)) as session:
                while (request := pipe.recv()) is not None:
                    pipe.send(session.answer(request))
            pipe.send(None)
