"""Reading files as people save them, and writing files that are never half there."""

import codecs
import os
import uuid
from pathlib import Path

from tron_env._errors import InputError

MAX_TEXT_BYTES = 1 << 20


def read_text(path: Path) -> str:
    """The text of a small UTF-8 or UTF-16 file, cleaned as by `clean`."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: larger than the limit of 1 MiB; is it the right file?")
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
