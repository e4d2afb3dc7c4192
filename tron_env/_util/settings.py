"""`key=value` settings, as typed in agent specs, map sources and on the command line."""

import re
import tomllib
from collections.abc import Iterable
from typing import Any

from tron_env._util.errors import InputError, short_repr

_SETTING = re.compile(r'((?:"[^"]*"|\[[^][]*\]|[^,])*+),')


def split_settings(text: str) -> list[str]:
    """Split at the commas that are outside double quotes and square brackets."""
    return _SETTING.findall(f"{text},") if text.strip() else []


def parse_settings(items: Iterable[str]) -> dict[str, Any]:
    """Values are TOML (`3`, `0.5`, `true`, `[20, 20]`) or else text. `1e4` is an integer."""
    settings: dict[str, Any] = {}
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not (key and equals and text):
            raise InputError(f"{short_repr(item)} is not a setting; write it as key=value")
        if key in settings:
            raise InputError(f"{key!r} is set twice; keep one")
        settings[key] = _value(text)
    return settings


def _value(text: str) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    literal = f"0{text}" if text.startswith(".") else text
    try:
        value = tomllib.loads(f"value = {literal}")["value"]
        str(value)  # Python reads numbers in hexadecimal that are too long for it to print.
    except (ValueError, RecursionError):
        quoted = re.fullmatch('"([^"]*)"', text)  # such as a Windows path, with backslashes
        return quoted[1] if quoted else text
    scientific = isinstance(value, float) and "e" in text.lower() and abs(value) < 2**63
    return int(value) if scientific and value.is_integer() else value
