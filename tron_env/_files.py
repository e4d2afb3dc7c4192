"""Reading files as people save them, and writing files that are never half there."""

import codecs
import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from tron_env._errors import InputError


def read_text(path: Path, max_mib: int = 1) -> str:
    """The text of a UTF-8 or UTF-16 file, cleaned as by `clean`."""
    try:
        with path.open("rb") as file:
            data = file.read((max_mib << 20) + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    if len(data) > max_mib << 20:
        raise InputError(f"{path}: larger than the limit of {max_mib} MiB; is it the right file?")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return clean(data.decode("utf-16" if wide else "utf-8"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 or UTF-16 text; save it as UTF-8") from None


def clean(text: str) -> str:
    """`text` without a byte order mark, and with plain newlines."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash at any moment, `path` holds either what it held or all of `data`."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_new(path: Path) -> None:
    """Refuse, before the work is done, a file that would overwrite another or cannot be made."""
    if os.path.lexists(path):
        raise InputError(f"{path}: it exists already; delete it, or choose another name")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: its folder does not exist or is not writable; choose another")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make an output folder, and hold it for this process."""
    import filelock  # Bots start faster without it.

    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{folder}: a run is going on there; wait, or use another --out") from None
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; use another --out") from None
    try:
        yield
    finally:
        lock.release()
