"""The tasks. A test freezes them: a change needs a new `version`."""

import copy

from tron_agents._tasks.task import Task
from tron_env._util.validate import check_choice

_EGO = {"observation": "ego", "actions": "relative"}
_SIMPLE_BOTS = "random", "hugger", "greedy"
_TRON_TEACHERS = "alphabeta:depth=1,table_mb=1", "alphabeta:depth=2,table_mb=1"
_TRON_PANEL = "chaser", "rules", "territory:nodes=200,table_mb=1"
# From `python -m benchmarks.mixed_boards`. Their values are not whole numbers.
_MIXED_BOARDS = [
    "   #2|     |1 #  |  #  ",
    " #   | 2#  |    1|   # ",
    " #  #|#    | 2   |   1 ",
    "  2  |  #  |1    |   ##",
    "    #|#    |# 12 |     ",
    "     |  2  | #   |  1##",
    "     |# 2# |    #| 1   ",
    "    #|   2#|     |  1 #",
    "2    | #   |   1#|  #  ",
    "     | 2 # |  1# |    #",
    "#    |#  2 |     |  #1 ",
    "    #|2    |    1| #  #",
    "    #|#  1 |     |  2 #",
    "2    |  # #|# 1  |     ",
    "#    | #  1|  #2 |     ",
    "    1|2#  #|     |#    ",
]

_TASKS = [
    Task(
        "duel",
        {"game": "tron", "map": "room:13x13", **_EGO},
        samples=6_000_000,
        opponents=_SIMPLE_BOTS,
        teachers=_TRON_TEACHERS,
        panel=_TRON_PANEL,
        games=1000,
    ),
    Task(
        "unseen-maps",
        {"game": "tron", "map": "generated:size=13,split=train,seed=0,count=200", **_EGO},
        samples=6_000_000,
        opponents=_SIMPLE_BOTS,
        teachers=_TRON_TEACHERS,
        panel=_TRON_PANEL,
        games=1000,
        test_map="generated:size=13,split=test",
    ),
    Task(
        "fog",
        {"game": "tron", "map": "room:9x9", "starts": "random", **_EGO, "radius": 1},
        samples=3_000_000,
        opponents=("random", "greedy"),
        teachers=_TRON_TEACHERS,
        panel=("hugger", "chaser"),
        games=4000,
    ),
    Task(
        "teams",
        {"game": "tron", "teams": 2, "map": "generated:size=13,split=train", **_EGO},
        samples=4_000_000,
        opponents=_SIMPLE_BOTS,
        teachers=_TRON_TEACHERS,
        panel=_TRON_PANEL,
        games=1000,
        test_map="generated:size=13,split=test",
    ),
    Task(
        "four-players",
        {"game": "codingame", "players": 4, "map": "generated:size=11,split=train", **_EGO},
        samples=3_000_000,
        opponents=_SIMPLE_BOTS,
        teachers=_TRON_TEACHERS,
        panel=_TRON_PANEL,
        games=1000,
        test_map="generated:size=11,split=test",
    ),
    Task(
        "yinsh",
        {"game": "yinsh", "observation": "flat", "actions": "absolute"},
        samples=150_000,
        opponents=("random",),
        teachers=("alphabeta:depth=2,table_mb=1",),
        panel=("uct:nodes=200,table_mb=1", "greedy", "alphabeta:nodes=500,table_mb=1"),
        games=200,
    ),
    Task(
        "paper-soccer",
        {"game": "paper-hockey", "width": 9, "observation": "planes", "actions": "relative"},
        samples=3_000_000,
        opponents=("random", "greedy"),
        teachers=("alphabeta:nodes=100,table_mb=1",),
        panel=(
            "uct:nodes=30,table_mb=1",
            "uct:nodes=200,table_mb=1",
            "alphabeta:nodes=500,table_mb=1",
        ),
        games=1000,
    ),
    Task(
        "equilibrium",
        {
            "game": "tron",
            "map": [
                {"rows": rows.split("|"), "name": f"board {number}"}
                for number, rows in enumerate(_MIXED_BOARDS, 1)
            ],
            "observation": "flat",
            "actions": "absolute",
        },
        samples=10_000_000,
        opponents=("random", "greedy"),
        teachers=_TRON_TEACHERS,
        panel=("random",),
        games=64,
        by_exploitability=True,
    ),
]
TASKS = tuple(one.name for one in _TASKS)
"""The names of the benchmark's tasks."""


def task(name: str) -> Task:
    """A task of the benchmark.

    Args:
        name: One of `TASKS`.

    Returns:
        Its environment, its budget, and how it scores an agent.

    Raises:
        InputError: If there is no such task.
    """
    return copy.deepcopy(_TASKS[TASKS.index(check_choice("task", name, TASKS))])
