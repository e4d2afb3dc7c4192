"""Tables as CSV and as LaTeX, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NAMED = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum"}
_NAMED |= {"<": "less", ">": "greater", "|": "bar"}
_ESCAPES = {letter: rf"\text{name}{{}}" for letter, name in _NAMED.items()}
_ESCAPES |= {letter: f"\\{letter}" for letter in "&%$#_{}"}
_ESCAPES |= {letter: f"{{{letter}}}" for letter in "[*"}  # They would be arguments of a line's end.


def to_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _csv_cell(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def to_latex(columns: Sequence[str], groups: Mapping[str, Iterable[Sequence[str]]]) -> bytes:
    """A `tabular` for booktabs, with each group of rows under its heading."""
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}", r"\toprule", _latex_row(columns)]
    for heading, rows in groups.items():
        title = rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{_escaped(heading)}}}}} \\"
        lines += [r"\midrule", *([title] if heading else []), *map(_latex_row, rows)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""]).encode(errors="replace")


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_escaped, cells)) + r" \\"


def _escaped(text: str) -> str:
    plain = "".join(_ESCAPES.get(c, c) if c.isprintable() else " " for c in text)
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", plain)
