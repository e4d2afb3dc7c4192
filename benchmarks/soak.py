"""`python -m benchmarks.soak`: long play must not crash, grow or leave a process behind."""

import gc
import sys
from collections.abc import Callable
from typing import Any

import psutil

import tron_agents
import tron_env

PARTS, STEPS, GAMES, BATCH = 10, 100_000_000, 100_000, 1000
MOST_GROWTH_MB = 8
BATCHES: list[dict[str, Any]] = [
    {"map": "room:15x15"},
    {"map": "generated:size=7-64", "players": 4, "observation": "local", "shaping": 0.1},
    {"game": "codingame", "players": 3},
    {"game": "yinsh"},
    {"game": "paper-hockey"},
]
MATCHES: list[tuple[str, str, dict[str, Any]]] = [
    ("alphabeta:nodes=30", "policy", {"map": "generated:size=7-16"}),
    ("neural:nodes=30", "uct:nodes=10", {"map": "room:11x11", "workers": 2}),
    ("greedy", "random", {"game": "codingame", "map": "open:12x9", "players": 4}),
    ("greedy", "random", {"game": "yinsh", "workers": 2}),
    ("alphabeta:depth=2", "greedy", {"game": "paper-hockey"}),
]


def stepping(options: dict[str, Any]) -> Callable[[int], None]:
    env, agent = tron_env.BatchEnv(BATCH, seed=0, copy=False, **options), tron_agents.make("random")
    env.reset()

    def part(seed: int) -> None:
        for _ in range(STEPS // PARTS // len(BATCHES) // BATCH):
            env.step(agent.act_batch(env))

    return part


def playing(first: str, second: str, options: dict[str, Any]) -> Callable[[int], None]:
    def part(seed: int) -> None:
        games = GAMES // PARTS // len(MATCHES)
        result = tron_agents.match(first, second, games=games, seed=seed, **options)
        if any(agent.faults for agent in result.agents):
            sys.exit(f"faults in {result}")

    return part


def soak(name: str, parts: list[Callable[[int], None]]) -> bool:
    """Growth counts from the second tenth: the first compiles, and fills the allocator's pools."""
    process, sizes, handles = psutil.Process(), [], []
    for seed in range(PARTS):
        for part in parts:
            part(seed)
        gc.collect()
        sizes.append(process.memory_info().rss >> 20)
        handles.append(process.num_fds() + process.num_threads())
    # Python's own tracker of semaphores ends only with this process.
    left = [p for p in process.children(True) if "resource_tracker" not in " ".join(p.cmdline())]
    print(f"{name}\n  MB after each tenth: {sizes}\n  files and threads: {handles}\n  left: {left}")
    return sizes[-1] - sizes[1] <= MOST_GROWTH_MB and handles[-1] <= handles[1] and not left


if __name__ == "__main__":
    steps = soak(f"{STEPS:,} batch steps", [stepping(options) for options in BATCHES])
    games = soak(f"{GAMES:,} arena games", [playing(*match) for match in MATCHES])
    sys.exit(not (steps and games))
