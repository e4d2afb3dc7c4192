"""`key=value` settings, as typed in agent specs, map sources and on the command line."""

import tomllib
from collections.abc import Iterable
from typing import Any

from tron_env._util.errors import InputError, short_repr


def parse_settings(items: Iterable[str]) -> dict[str, Any]:
    """Values are TOML (`3`, `0.5`, `true`, `[20, 20]`) where they can be, and text otherwise."""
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
    try:
        value = tomllib.loads(f"value = {'0' * text.startswith('.')}{text}")["value"]
        str(value)  # Python reads numbers in hexadecimal that are too long for it to print.
    except (ValueError, RecursionError):
        return text
    return value
