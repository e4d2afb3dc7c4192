"""What the games share in reading a position's text."""

from tron_env._util.errors import InputError


def filled_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def require(condition: object, rule: str) -> None:
    if not condition:
        raise InputError(f"not a position as to_text() writes it: {rule}")
