"""Reading text files, and writing files atomically."""

import contextlib
import io
import itertools
import json
import os
import re
import uuid
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from tron_env._util.errors import InputError, InputWarning, error_context

MAX_TEXT = 1 << 20  # characters in a line, and in a file that is read whole
_TOO_LONG = "over the limit of 1 MiB; is it the right file?"


@contextlib.contextmanager
def file_errors(path: str | os.PathLike[str], hint: str = "check the path") -> Iterator[None]:
    """Turn an `OSError` into an `InputError` that names `path`."""
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", os.fspath(path)):
        raise InputError(f"{os.fspath(path)!r}: no file can have this name; {hint}")
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {hint}") from None


def expand_path(path: str | os.PathLike[str]) -> Path:
    """Expand `~`, which no shell does inside a spec or a recipe."""
    with file_errors(path):
        return Path(os.path.expanduser(path))


@contextlib.contextmanager
def open_lines(path: Path, errors: str = "strict") -> Iterator[Iterator[str]]:
    """Stream a file's lines. An `InputError` inside the block is prefixed with the path."""
    with file_errors(path), expand_path(path).open("rb") as file, error_context(path):
        yield decode_lines(file, errors)


def read_text(path: Path) -> str:
    with open_lines(path) as lines:
        return join_lines(lines)


def decode_lines(stream: io.BufferedReader, errors: str = "strict") -> Iterator[str]:
    """Stream the lines of UTF-8 or UTF-16 text, with universal newlines, then close `stream`."""
    with io.TextIOWrapper(stream, json.detect_encoding(stream.peek()), errors) as text:
        number = 1
        try:
            while line := text.readline(MAX_TEXT + 1):
                if len(line) > MAX_TEXT:
                    raise InputError(f"line {number} is {_TOO_LONG}")
                yield line
                number += 1
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"line {number} is not UTF-8 or UTF-16 text; save it as UTF-8"
            ) from None


def join_lines(lines: Iterable[str]) -> str:
    text = io.StringIO()
    for line in lines:
        text.write(line)
        if text.tell() > MAX_TEXT:
            raise InputError(f"it is {_TOO_LONG}")
    return text.getvalue()


def normalize_text(text: str) -> str:
    """Drop a byte order mark and unify the line ends, as reading a file does."""
    if not isinstance(text, str):
        raise InputError(f"the text must be a string, not {type(text).__name__}")
    if len(text) > MAX_TEXT:
        raise InputError(f"the text is {_TOO_LONG}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """After a crash at any moment, `path` holds either what it held or all of `data`."""
    with _partial_file(path, data) as partial:
        partial.replace(path)


def write_new(path: Path, data: bytes | Iterable[bytes]) -> Path:
    """Write atomically, never replacing a file, and return where.

    If `games.jsonl` exists, the data goes to `games-2.jsonl` or the next free name, with a warning.
    """
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    with _partial_file(path, data) as partial:
        saved = next(name for name in itertools.chain([path], others) if _claim(name, partial))
    if saved != path:
        warnings.warn(f"{path} appeared meanwhile; saved as {saved}", InputWarning, stacklevel=2)
    return saved


@contextlib.contextmanager
def _partial_file(path: Path, data: bytes | Iterable[bytes]) -> Iterator[Path]:
    partial = path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        yield partial
    finally:
        partial.unlink(missing_ok=True)


def _claim(path: Path, partial: Path) -> bool:
    """Give `partial` the name `path`, unless that is taken."""
    try:
        path.hardlink_to(partial)
    except OSError:  # The name is taken, or the file system has no hard links.
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            return False
        partial.replace(path)
    return True


def check_new(path: Path) -> None:
    """Refuse, before the work is done, a file that would overwrite another or cannot be made."""
    with file_errors(path, "choose another name"):
        if path.is_symlink() or path.exists():
            raise InputError(f"{path}: it exists already; delete it, or choose another name")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"{path}: its folder does not exist or is not writable; choose another")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create an output folder, and lock it against other processes."""
    import filelock  # Bots start faster without it.

    with file_errors(folder, "use another --out"):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(folder / ".lock", timeout=0).acquire()
        except filelock.Timeout:
            hint = "wait, or use another --out"
            raise InputError(f"{folder}: a run is going on there; {hint}") from None
    with held:
        yield
