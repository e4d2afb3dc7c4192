"""The error for bad input, and helpers for its messages."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator

_LONGEST_QUOTE = 200


class InputError(ValueError):
    """Bad input. The message names the file or option, the cause and the cure."""


class MissingExtraError(InputError, ImportError):
    pass


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint at the known name that is most like `name`, if one is like it at all."""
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
    """Round imports that the base install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        cure = f'run: pip install "tron-env[{extra}]"'
        raise MissingExtraError(f"{error.name} is not installed; {cure}") from None


@contextlib.contextmanager
def error_context(place: object) -> Iterator[None]:
    """Begin the message of any bad input within by `place`: a file, a line or an agent."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def short_repr(value: object) -> str:
    """A value as a message quotes it, cut to a length that people can read."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):  # thousands of digits, or of brackets
        return f"such a large {type(value).__name__}"
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
