"""`python -m benchmarks.equilibrium [FILE]`: the solver, and `nash`, on cases solved elsewhere.

Each line of FILE has a `map`, its `value`, and the `matrix` of returns by the names of both moves.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import psutil

import tron_agents
import tron_env


def _position(text: str) -> tron_env.Position:
    return tron_env.new_position(map=tron_env.Map.from_text(text))


def _empty_board(side: int) -> None:
    rows = ["1".ljust(side), *[" " * side] * (side - 2), "2".rjust(side)]
    position = _position("\n".join([f"{side} {side}", *rows]))
    start = time.perf_counter()
    found = tron_agents.equilibrium(position)
    print(
        f"empty {side}x{side} from opposite corners: value {found.value:g}, {found.nodes:,} nodes, "
        f"{time.perf_counter() - start:.3f} s"
    )


def _cases(path: Path) -> None:
    nash = tron_agents.make("nash")
    errors, regrets, seconds = [], [], 0.0
    for case in map(json.loads, path.read_text().splitlines()):
        position, value, matrix = _position(case["map"]), case["value"], case["matrix"]
        rows = list(map(position.parse, matrix))
        columns = list(map(position.parse, next(iter(matrix.values()))))
        payoffs = np.array([list(row.values()) for row in matrix.values()])
        start = time.perf_counter()
        found = tron_agents.equilibrium(position)
        seconds += time.perf_counter() - start
        low = (found.strategies[0, rows] @ payoffs).min()
        high = (payoffs @ found.strategies[1, columns]).max()
        errors.append(max(abs(found.value - value), value - low, high - value))
        strategy = np.asarray(nash.analyse(position, 0).strategy)
        regrets.append(value - (strategy[rows] @ payoffs).min())
    print(f"{len(errors)} cases: worst value or strategy off by {max(errors):.1e}, {seconds:.2f} s")
    print(f"nash with its default budget: mean regret {np.mean(regrets):.4f}")


def main() -> None:
    tron_agents.equilibrium(_position("3 1\n1 2"))  # compiles
    for side in (7, 9):
        _empty_board(side)
    print(f"memory of this process: {psutil.Process().memory_info().rss / 2**20:.0f} MB")
    for path in sys.argv[1:]:
        _cases(Path(path))


if __name__ == "__main__":
    main()
