"""`BatchEnv` beside other batched libraries, each on its nearest game, on one core and on all.

Set ENVPOOL and PGX each to the command of a Python that has that library. Set PUFFER_TRON to a
command that steps PufferLib's Tron and answers as the scripts in `stopwatches` do.
docs/results.md says how the work differs.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.stopwatches.time_batch_env import step_rate
from benchmarks.timing import Row, command_in, interleaved, one_core, stopwatch
from tron_agents._parallel.pool import cores

GAMES_PER_THREAD = 1024  # The peers are no faster with more.


class Peer(NamedTuple):
    name: str
    variable: str
    script: str | None
    game: str
    ours: list[dict[str, Any]]  # the options of our nearest games


_FIELD = {"game": "tron", "map": "open:24x17"}
_SMALL_FIELD = {"game": "tron", "map": "open:12x12", "observation": "flat"}
PEERS = [
    Peer("PufferLib", "PUFFER_TRON", None, "tron", [_FIELD, {**_FIELD, "observation": "local"}]),
    Peer("EnvPool", "ENVPOOL", "time_envpool", "Snake-v1", [_SMALL_FIELD]),
    Peer("EnvPool", "ENVPOOL", "time_envpool", "Othello-v1", [{"game": "yinsh"}]),
    Peer("Pgx", "PGX", "time_pgx", "othello", [{"game": "yinsh"}]),
    Peer("Pgx", "PGX", "time_pgx", "connect_four", [{"game": "paper-hockey"}]),
]


def compare(peer: Peer, command: list[str], threads: int) -> list[Row]:
    games = GAMES_PER_THREAD * threads
    ours = [step_rate(games, threads=threads, **options) for options in peer.ours]
    with (
        one_core() if threads == 1 else contextlib.nullcontext(),
        stopwatch(command, peer.script, peer.game, games, threads) as theirs,
    ):
        peer_rate, *rates = interleaved(theirs, *ours, rounds=3)
    against = f"{peer.name} {peer.game}"
    names = [
        ", ".join([*options.values(), f"threads={threads}, copy=False"]) for options in peer.ours
    ]
    return [
        Row(name, rate, peer_rate, "steps/s", against, "at least 1")
        for name, rate in zip(names, rates, strict=True)
    ]


def rows() -> Iterator[Row]:
    for peer in PEERS:
        if command := command_in(peer.variable):
            for threads in sorted({1, cores()}):
                yield from compare(peer, command, threads)
