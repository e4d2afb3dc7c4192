"""Yinsh's engine, beside temhelk/yngine.

Set YNGINE to a command that plays as many random games as its argument says, with that engine, and
prints the games a second.
"""

import subprocess
from collections.abc import Iterator
from time import perf_counter

import numpy as np

import tron_agents
import tron_env
from benchmarks.timing import Row, command_in, medians
from tron_env._core.hooks import play_randomly
from tron_env._core.position import record_of
from tron_env._core.rng import STREAM
from tron_env._jit import Array, clone, kernel

GAMES = 20_000


@kernel
def _play_out(start: Array, streams: Array, returns: Array) -> None:
    for game in range(len(returns)):
        state = clone(start[0])
        while state.active:
            play_randomly(state, streams[0])
        returns[game] = state.returns[0]


def random_rate() -> float:
    start, began = record_of(tron_env.new_position("yinsh")), perf_counter()
    _play_out(start, np.zeros(1, STREAM), np.zeros(GAMES))
    return GAMES / (perf_counter() - began)


def match_rate(second: str, games: int = 2000) -> float:
    began = perf_counter()
    tron_agents.match("random", second, game="yinsh", games=games)
    return games / (perf_counter() - began)


def peer_rate(command: list[str]) -> float:
    return float(subprocess.check_output([*command, str(GAMES)]))


def rows() -> Iterator[Row]:
    if command := command_in("YNGINE"):
        ours, peer = medians(random_rate, lambda: peer_rate(command))
        yield Row("Yinsh, random play", ours, peer, "games/s", "yngine", "at least 1")
    greedy, random = medians(lambda: match_rate("greedy"), lambda: match_rate("random"), rounds=3)
    yield Row("Yinsh, random against greedy", greedy, random, "games/s", "against random", "")
