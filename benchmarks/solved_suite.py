"""`python -m benchmarks.solved_suite FILE`: write the solved positions that `regret` reads."""

import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tron_agents
import tron_env
from tron_agents._ground_truth.equilibrium import Solver
from tron_agents._ground_truth.regret import FORMAT, GAME, VERSION
from tron_env._core.game import find_game

_OF_EACH_KIND = 150
_MAX_RANDOM_STEPS = 6


def _positions() -> Iterator[tron_env.Position]:
    """Rooms of 6x6 and 7x7 cells, after a few random steps from random starts."""
    player = tron_agents.make("random", 0)
    for seed in itertools.count():
        room = ("room:8x8", "room:9x9")[seed % 2]
        position = tron_env.new_position(map=room, pad_to=(9, 9), starts="random", seed=seed)
        for _ in range(seed % (_MAX_RANDOM_STEPS + 1)):
            if not position.over:
                position = position.play(player.act(position, 0), player.act(position, 1))
        if not position.over:
            yield position


def solved(solver: Solver, position: tron_env.Position, seat: int) -> dict[str, Any]:
    """The value and the payoffs [own action, reply], from the side of `seat`."""
    children = [position.play(*step) for step in itertools.product(range(4), repeat=2)]
    payoffs = np.reshape([solver.solve_fully(child).value for child in children], (4, 4))
    value = solver.solve_fully(position).value
    rows = (0 - payoffs.T if seat else payoffs).tolist()
    return {
        "position": position.to_text(),
        "seat": seat,
        "value": 0 - value if seat else value,
        "payoffs": [[int(x) if x.is_integer() else x for x in row] for row in rows],
    }


def main() -> None:
    """A position is kept if some move that does not crash is a mistake."""
    kinds: dict[bool, list[dict[str, Any]]] = {False: [], True: []}
    visited = set()
    solver = Solver(find_game(GAME))
    for position in _positions():
        seat = sum(map(len, kinds.values())) % 2
        case = solved(solver, position, seat)
        worst_cases = np.min(case["payoffs"], axis=1)[position.action_mask(seat)]
        is_mistake = worst_cases < case["value"] - 1e-6
        kind = kinds[bool(is_mistake.all())]
        if is_mistake.any() and len(kind) < _OF_EACH_KIND and position.canonical() not in visited:
            kind.append(case)
            visited.add(position.canonical())
        if len(visited) == 2 * _OF_EACH_KIND:
            break
    lines = [{"format": FORMAT, "version": VERSION}, *kinds[False], *kinds[True]]
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    Path(sys.argv[1]).write_text(text, "utf-8")


if __name__ == "__main__":
    main()
