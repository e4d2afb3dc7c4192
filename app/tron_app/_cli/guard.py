"""Keeping a user's agent, which runs in this process, from corrupting a command's output."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from tron_app import _output as output


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Run `command` with stdout reserved for its results. Any exit before its end is an error."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        output.reserve_stdout()
        _intercept_hard_exit()
        try:
            command(**arguments)
        except SystemExit as error:
            output.fail(f"an agent or a plug-in exited, with status {error.code or 0}")

    return run


def _intercept_hard_exit() -> None:
    """Make `os._exit` act as `sys.exit`, which a match counts as a fault, but not after a fork."""
    hard_exit = vars(os)["_exit"]
    owner = os.getpid(), threading.get_ident()

    def soft_exit(status: int) -> NoReturn:
        if (os.getpid(), threading.get_ident()) != owner:
            hard_exit(status)
        raise SystemExit(status)

    vars(os)["_exit"] = soft_exit
