"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all."""

import importlib
import sys

from rich.console import Console
from rich.table import Table

NAMES = (
    "arena",
    "engine",
    "frameworks",
    "limits",
    "peers",
    "start",
    "states",
    "throughput",
    "training",
    "yinsh",
)


def main() -> None:
    table = Table("What", "Ours", "Reference", "Its figure", "Ratio", "Target")
    for name in sys.argv[1:] or NAMES:
        for row in importlib.import_module(f"benchmarks.{name}").rows():
            ours, reference = (f"{x:,.{1 if x < 1000 else 0}f}" for x in (row.ours, row.reference))
            ratio = f"{row.ours / row.reference:.2f}"
            table.add_row(row.what, f"{ours} {row.unit}", row.against, reference, ratio, row.target)
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
