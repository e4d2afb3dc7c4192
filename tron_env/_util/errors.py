"""The error for bad input, and helpers for its messages."""

import contextlib
import difflib
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata

_LONGEST_QUOTE = 200


class InputError(ValueError):
    """Bad input. The message names the file or option, the cause and the fix."""


class InputWarning(UserWarning):
    """Input that was skipped, or that is probably not what the user meant."""


class MissingExtraError(InputError, ImportError):
    pass


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Suggest the closest known name, if any is close."""
    by_lower = {other.lower(): other for other in known}
    found = difflib.get_close_matches(name[:_LONGEST_QUOTE].lower(), by_lower, n=1)
    return f"did you mean {by_lower[found[0]]!r}? " if found else ""


def unknown_name(what: str, name: object, known: Iterable[str]) -> InputError:
    names = list(known)
    hint = did_you_mean(name, names) if isinstance(name, str) else ""
    listed = ", ".join(names if len(names) <= 40 else [*names[:: len(names) // 8], "and more"])
    return InputError(f"unknown {what} {short_repr(name)}: {hint}Known: {listed or 'none'}")


@contextlib.contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional extra, to say how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        hint = f"for the extra {extra!r}, run: {_install_command(extra)}"
        raise MissingExtraError(f"{error.name} is not installed; {hint}") from None


def _install_command(extra: str) -> str:
    """It names the extra's packages, as tron-env is on no index and its source may be gone."""
    package = next(iter(metadata.distributions(name="tron-env")), None)
    if package is None:
        return f'pip install ".[{extra}]" in the folder of tron-env'
    marker = re.compile(rf"\bextra == .{extra}.$")
    needed = [line.partition(";")[0] for line in package.requires or () if marker.search(line)]
    if (package.read_text("INSTALLER") or "").startswith("uv"):  # Its environments have no pip.
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *needed])
    return shlex.join([sys.executable, "-m", "pip", "install", *needed])


@contextlib.contextmanager
def error_context(place: object) -> Iterator[None]:
    """Prefix any `InputError` inside the block with `place`: a file, a line or an agent."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def short_repr(value: object) -> str:
    """`repr`, truncated for a message."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):  # thousands of digits, or of brackets
        return f"such a large {type(value).__name__}"
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
