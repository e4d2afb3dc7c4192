"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all, on one core."""

import importlib
import os
import sys

from rich.console import Console
from rich.table import Table

NAMES = ("engine", "training")


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    table = Table("What", "Ours", "Reference", "Its figure", "Ratio", "Target")
    for name in sys.argv[1:] or NAMES:
        for row in importlib.import_module(f"benchmarks.{name}").rows():
            ours, reference = (f"{x:,.{1 if x < 1000 else 0}f}" for x in (row.ours, row.reference))
            ratio = f"{row.ours / row.reference:.2f}"
            table.add_row(row.what, f"{ours} {row.unit}", row.against, reference, ratio, row.target)
    Console(width=120).print(table)


main()
