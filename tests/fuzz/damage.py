"""Random damage to text, to JSON and to bytes."""

import json
import re

NUMBERS = [0, 1, -1, 2, 3, 4, 5, 16, 17, 31, 64, 65, 255, 2**31, 2**63, 10**400, 0.5, -0.0, 1e308]
VALUES = [
    *NUMBERS,
    None,
    True,
    "",
    "é",
    "\0",
    "\ud800",
    [],
    {},
    [[]],
    [None],
    {"": 0},
    float("nan"),
]
WORDS = [
    *map(json.dumps, VALUES),
    *" \t\n\r\f\x1a\x85\u2028\ufeff\0#.,:;=|-+~\\\"'()[]{}",
    *("\ud800", "\udce9", "٣", "²", "İ", "inf", "nan", "1_0", "0x10", "1979-05-27", "self", "seed"),
    *("9" * 5000, "0x" + "f" * 5000, "[" * 2000, "a" * 300, " " * 70, "\n" * 70),
]
_PIECES = [re.compile(p, re.DOTALL) for p in (r".", r"\w+|.", r"\S+|\s", r"[^\n]+\n?|\n")]
_ENCODINGS = ["utf-8"] * 12 + ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"]


def damaged(rng, text, others):
    """After one change to its characters, words, lines or JSON values."""
    lines = text.split("\n")
    k = rng.randrange(len(lines))
    if lines[k].startswith("{") and rng.random() < 0.8:
        try:
            lines[k] = json.dumps(_value(rng, json.loads(lines[k]), others))
            return "\n".join(lines)
        except (ValueError, RecursionError):
            pass
    pattern = rng.choice(_PIECES)
    pieces, spare = pattern.findall(text), pattern.findall(rng.choice(others)) or [""]
    i, j = rng.randint(0, len(pieces)), rng.randint(0, len(pieces))
    if rng.random() < 0.1:
        pieces[i : i + 1], pieces[j : j + 1] = pieces[j : j + 1], pieces[i : i + 1]
    elif rng.random() < 0.05:
        return text.replace(rng.choice(pieces or [" "]), rng.choice(spare + WORDS)[:9])
    else:
        new = [
            [],
            pieces[j : j + 1],
            [rng.choice(spare)],
            [rng.choice(WORDS)],
            pieces[i : i + 1] * 2,
        ]
        pieces[i : i + rng.choice([0, 1, 1, 1, 1, 2, len(pieces)])] = rng.choice(new)
    return "".join(pieces)


def _value(rng, value, others):
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.05:
            del value[key]
        else:
            value[key] = _value(rng, value[key], others)
        return value
    if isinstance(value, str) and rng.random() < 0.7:
        return damaged(rng, value, others)
    return json.loads(json.dumps(rng.choice(VALUES)))


def saved(rng, text):
    """In some encoding, and now and then with its bytes spoilt."""
    data = text.encode(rng.choice(_ENCODINGS), "surrogatepass")
    return spoilt(rng, data) if rng.random() < 0.05 else data


def spoilt(rng, data):
    at = rng.randint(0, len(data))
    return data[:at] + rng.randbytes(rng.randrange(3)) + data[at + rng.choice([0, 1, 2, 1 << 30]) :]
