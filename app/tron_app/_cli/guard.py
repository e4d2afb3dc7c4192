"""What surrounds every command: no flag is dropped in silence, and no agent corrupts the output."""

import functools
import os
import sys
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
        _warn_of_repeated_flags(arguments)
        try:
            command(**arguments)
        except SystemExit as error:
            output.fail(f"an agent or a plug-in exited, with status {error.code or 0}")

    return run


def _warn_of_repeated_flags(arguments: dict[str, Any]) -> None:
    flags = [word.partition("=")[0] for word in sys.argv[1:]]
    for name, value in arguments.items():
        flag = f"--{name.replace('_', '-')}"
        if flags.count(flag) > 1 and not isinstance(value, list | bool):
            output.warn_once(f"{flag} is given more than once; only the last, {value}, is used")


def _intercept_hard_exit() -> None:
    """Make `os._exit` act as `sys.exit`, which a match counts as a fault, but not after a fork."""
    hard_exit = vars(os)["_exit"]
    owner = os.getpid(), threading.get_ident()

    def soft_exit(status: int) -> NoReturn:
        if (os.getpid(), threading.get_ident()) != owner:
            hard_exit(status)
        raise SystemExit(status)

    vars(os)["_exit"] = soft_exit
