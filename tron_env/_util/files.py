"""Reading files as people save them, and writing files that are never half there."""

import codecs
import contextlib
import io
import itertools
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from tron_env._util.errors import InputError, error_context

MAX_TEXT = 1 << 20  # characters in a line, and in a file that is read whole
_TOO_LONG = "over the limit of 1 MiB; is it the right file?"
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


@contextlib.contextmanager
def file_errors(path: str | os.PathLike[str], cure: str = "check the path") -> Iterator[None]:
    """What the system refuses within is bad input."""
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", os.fspath(path)):
        raise InputError(f"{os.fspath(path)!r}: no file can have this name; {cure}")
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {cure}") from None


def expand_path(path: str | os.PathLike[str]) -> Path:
    """With `~` for the home folder, as no shell expands it within a spec or a recipe."""
    with file_errors(path):
        return Path(os.path.expanduser(path))


@contextlib.contextmanager
def open_lines(path: Path) -> Iterator[Iterator[str]]:
    """A file's `decode_lines`. Bad input within is laid to the file."""
    with file_errors(path), path.open("rb") as file, error_context(path):
        yield decode_lines(file)


def read_text(path: Path) -> str:
    with open_lines(path) as lines:
        return join_lines(lines)


def decode_lines(stream: io.BufferedReader) -> Iterator[str]:
    """Lines as they come, in UTF-8 or UTF-16, each with a plain newline unless it is the last."""
    text = io.TextIOWrapper(stream, _encoding(stream.peek()[:4]), "surrogateescape")
    try:
        for number in itertools.count(1):
            try:
                line = text.readline(MAX_TEXT + 1)
            except UnicodeError:
                raise InputError(f"it is damaged from line {number} on; save it anew") from None
            if not line:
                return
            if _NOT_TEXT.search(line):
                raise InputError(f"line {number} is not UTF-8 or UTF-16 text; save it as UTF-8")
            if len(line) > MAX_TEXT:
                raise InputError(f"line {number} is {_TOO_LONG}")
            yield line
    finally:
        if not stream.closed:
            text.detach()


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # With no mark, UTF-16 shows by the zero byte in its first character.
    return {0: "utf-16-be", 1: "utf-16-le"}.get(start.find(0), "utf-8-sig")


def join_lines(lines: Iterable[str]) -> str:
    text = io.StringIO()
    for line in lines:
        text.write(line)
        if text.tell() > MAX_TEXT:
            raise InputError(f"it is {_TOO_LONG}")
    return text.getvalue()


def normalize_text(text: str) -> str:
    """Text that is given as a string, as it would be read from a file."""
    if not isinstance(text, str):
        raise InputError(f"the text must be a string, not {type(text).__name__}")
    if len(text) > MAX_TEXT:
        raise InputError(f"the text is {_TOO_LONG}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """After a crash at any moment, `path` holds either what it held or all of `data`."""
    partial = path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_new(path: Path) -> None:
    """Refuse, before the work is done, a file that would overwrite another or cannot be made."""
    with file_errors(path, "choose another name"):
        if path.is_symlink() or path.exists():
            raise InputError(f"{path}: it exists already; delete it, or choose another name")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"{path}: its folder does not exist or is not writable; choose another")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make an output folder, and hold it for this process."""
    import filelock  # Bots start faster without it.

    with file_errors(folder, "use another --out"):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(folder / ".lock", timeout=0).acquire()
        except filelock.Timeout:
            cure = "wait, or use another --out"
            raise InputError(f"{folder}: a run is going on there; {cure}") from None
    with held:
        yield
