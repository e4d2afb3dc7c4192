"""`python -m benchmarks.mixed_boards`: print the boards of the task `equilibrium`."""

import numpy as np

import tron_agents
import tron_env

_COUNT = 16
_HEIGHT, _WIDTH = 4, 5
_WALLS = 3


def main() -> None:
    """A value that is no whole number cannot come from pure strategies."""
    rng = np.random.default_rng(0)
    found: set[tron_env.Position] = set()
    while len(found) < _COUNT:
        cells = rng.permutation(list(("12" + "#" * _WALLS).ljust(_HEIGHT * _WIDTH)))
        rows = tuple("".join(row) for row in cells.reshape(_HEIGHT, _WIDTH))
        position = tron_env.new_position(map=tron_env.Map(rows))
        value = tron_agents.equilibrium(position).value
        if abs(value - round(value)) > 0.1 and position.canonical() not in found:
            found.add(position.canonical())
            print("|".join(rows))


if __name__ == "__main__":
    main()
